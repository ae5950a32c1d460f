#pragma once

#include <string_view>
#include <vector>

#include "core/messages.h"
#include "formats/io/input.h"
#include "models/results/model_result.h"

namespace convrig::models {

/// Whether the start of a file shows whole-model results: a log of GraphNet's or of `target`, or `target`'s JSON lines.
bool holds_model_results(std::string_view start);
/// Reads either. A log has no verdicts, so its models are judged at `tolerance`. A line that cannot be read is reported
/// as left out. Throws an Error if there is no model.
std::vector<ModelResult> read_model_results(formats::Input& input, int tolerance, Messages& messages);

}  // namespace convrig::models
