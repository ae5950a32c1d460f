#pragma once

#include <string>

#include "models/compare/divergence.h"
#include "models/results/model_result.h"
#include "models/samples/sample.h"
#include "support/messages.h"

namespace convrig::models {

/// "second (conv2d, model.py:7)".
std::string layer_place(const Layer& layer, const Sample& sample);
DivergingLayer diverging_layer(const Layer& layer);

/// Adds to a model's result what its layers showed. A layer that diverges makes it wrong, whatever its outputs are.
void add_layer_findings(const LayerFindings& findings, const Sample& sample, ModelResult& result);
/// Writes a script in the sample's framework that runs the convolution on this device. Returns its path. Throws an
/// Error.
std::string write_convolution_script(const Layer& layer, const Sample& sample, const std::string& device,
                                     const fs::path& file, Messages& messages);

}  // namespace convrig::models
