#pragma once

#include <vector>

#include "models/results/model_result.h"
#include "support/io/input.h"
#include "support/messages.h"

namespace convrig::models {

/// Whether the start of a file shows whole-model results: a log of GraphNet's or of `target`, or `target`'s rows.
bool holds_model_results(Input& input);
/// Reads any of those. A log's models are judged at `tolerance`; without one, as the log says, or else at the default.
/// A line that cannot be read is reported as left out. Throws an Error if there is no model.
std::vector<ModelResult> read_model_results(Input& input, std::optional<int> tolerance, Messages& messages);

}  // namespace convrig::models
