#pragma once

#include <string>
#include <vector>

#include "core/result.h"
#include "results/report/view.h"

namespace convrig::report {

/// How to run a problem in convrig, MIOpenDriver, ckProfiler, benchdnn and PyTorch. `run_options` are added to
/// convrig's line, and must be quoted for a shell already.
std::vector<Reproduction> reproductions(const Problem& problem, std::string_view run_options = "");

}  // namespace convrig::report
