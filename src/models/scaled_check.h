#pragma once

#include <optional>

#include "models/results/model_result.h"
#include "models/worker/scaled_run.h"

namespace convrig::models {

/// A comparison with scaled weights that a target fails.
struct ScaledFault {
  ScaledReference reference;
  ScaledJudging judging;
};

/// Holds the run to the stored reference, or else to the one that it made itself without the compiler, and puts what
/// follows into the result. `tf32` is the target's. Returns the comparison that explains a wrong result, if one does.
std::optional<ScaledFault> add_scaled_findings(const std::optional<ScaledReference>& stored, const ScaledRun& run,
                                               bool tf32, ModelResult& result);

}  // namespace convrig::models
