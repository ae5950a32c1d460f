#pragma once

#include "results/compare/comparison.h"
#include "results/report/view.h"

namespace convrig::report {

/// What a comparison comes to, with regressions first.
std::vector<Finding> find_out(const Comparison& comparison);

/// How many problems are slower, faster, the same and too noisy.
std::string describe_shifts(const Comparison& comparison);
/// "+12%", "-3.1%".
std::string format_change(double ratio);
/// "+1.20 ms".
std::string format_added(double microseconds);

}  // namespace convrig::report
