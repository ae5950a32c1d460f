#pragma once

#include <memory>

#include "support/io/input.h"
#include "support/process/client.h"

namespace convrig::formats::onnx {

/// How long convrig-onnx may take over one record.
inline constexpr std::chrono::seconds kLongestSilence{60};

/// Starts convrig-onnx with these arguments, and sends it the model.
std::unique_ptr<process::Client> start_reader(Input& model, std::vector<std::string> arguments);

}  // namespace convrig::formats::onnx
