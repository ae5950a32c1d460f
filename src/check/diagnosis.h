#pragma once

#include <string>

#include "check/executor.h"
#include "check/operands.h"

namespace convrig::check {

/// Where a comparison's misses are: how many, what they have in common, and the first few with their coordinates.
std::string diagnose(Executor& executor, const Problem& problem, const Tensor& result, const Comparison& comparison);

}  // namespace convrig::check
