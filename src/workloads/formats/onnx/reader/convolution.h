#pragma once

#include "core/problem.h"
#include "workloads/formats/onnx/reader/node.h"

namespace convrig::onnx_reader {

/// Conv, ConvTranspose, ConvInteger or QLinearConv.
bool is_convolution(const Node& node);
/// DeformConv, or a vendor's such as FusedConv.
bool is_unread_convolution(const Node& node);

/// Throws a Refusal.
Problem problem_of(const Node& node);
Tensor output_of(const Node& node, const Problem& problem);

/// The axes of a sliding window, with the pads that `pads` or `auto_pad` give. Pooling has the same attributes.
std::vector<Axis> window_axes(const Node& node, const Sizes& input, const Sizes& window);

}  // namespace convrig::onnx_reader
