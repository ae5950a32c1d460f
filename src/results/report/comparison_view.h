#pragma once

#include "results/compare/comparison.h"
#include "results/report/view.h"

namespace convrig::report {

/// The findings, and a narrow table of the problems that changed, for a terminal or a pull request.
View comparison_summary(const Comparison& comparison, bool every_problem);
/// The findings, plots and a table of every problem, for the page.
View comparison_view(const Comparison& comparison);

/// A compared problem as a row of JSON Lines or CSV: the problem as A has it, then kComparisonKeys.
Record to_record(const ComparedProblem& problem);

inline constexpr auto kComparisonKeys = std::to_array<std::string_view>(
    {"name", "change", "ratio", "threshold_only", "digests_agree", "b_dtype", "b_layouts", "a_backend", "a_device",
     "a_kernel", "a_verdict", "a_time_us", "b_backend", "b_device", "b_kernel", "b_verdict", "b_time_us"});

}  // namespace convrig::report
