#pragma once

#include "models/compare/fingerprint.h"
#include "models/worker/workers.h"

namespace convrig::models {

/// The convolution that was called on these lines, if exactly one was.
std::optional<Problem> only_convolution(Framework framework, const std::vector<Record>& calls, int64_t first_line,
                                        int64_t last_line);
/// The fingerprint of the tensor that a report announces. Nothing for a dtype that we cannot read.
std::optional<Layer> receive_layer(const Record& report, Job& job);

/// Runs a model once more, without its compiler, and takes the fingerprint of each statement's output. `full_precision`
/// turns TF32 off. Throws a JobFailure.
Layers run_layers(Workers& workers, const Sample& sample, const RunSettings& settings, const std::string& random_states,
                  bool full_precision);

}  // namespace convrig::models
