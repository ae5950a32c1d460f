#pragma once

#include <functional>

#include "models/results/model_result.h"
#include "models/worker/part_run.h"

namespace convrig::models {

/// For a result that is wrong under a compiler: finds how many of the model's first operations must be compiled for the
/// outputs to go wrong, and names the last of them in the result. Throws a JobFailure.
void add_compiler_findings(PartRun& parts, const std::function<bool(const PartOutputs&)>& is_wrong,
                           const Sample& sample, ModelResult& result);

}  // namespace convrig::models
