#pragma once

#include "core/problem.h"
#include "workloads/formats/onnx/reader/node.h"

namespace convrig::onnx_reader {

/// That of ONNX Runtime's operators on channels in blocks, whose shapes are in nchw order.
inline constexpr std::string_view kBlockedDomain = "com.microsoft.nchwc";

/// Conv, ConvTranspose, ConvInteger or QLinearConv, or what ONNX Runtime makes of them.
bool is_convolution(const Node& node);
/// DeformConv, or another vendor's.
bool is_unread_convolution(const Node& node);

/// Whether one of ONNX Runtime's operators has the channels of its input and output last.
bool is_channels_last(const Node& node);
Sizes with_channels_first(Sizes sizes);
Sizes with_channels_last(Sizes sizes);
size_t weight_input(const Node& node);

/// Throws a Refusal.
Problem problem_of(const Node& node);
Tensor output_of(const Node& node, const Problem& problem);

/// The axes of a sliding window, with the pads that `pads` or `auto_pad` give. Pooling has the same attributes.
std::vector<Axis> window_axes(const Node& node, const Sizes& input, const Sizes& window);

}  // namespace convrig::onnx_reader
