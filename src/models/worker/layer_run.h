#pragma once

#include "models/compare/fingerprint.h"
#include "models/worker/workers.h"

namespace convrig::models {

/// Runs a model once more, without its compiler, and takes the fingerprint of each statement's output. `full_precision`
/// turns TF32 off. Throws a JobFailure.
Layers run_layers(Workers& workers, const Sample& sample, const RunSettings& settings, const std::string& random_states,
                  bool full_precision);

}  // namespace convrig::models
