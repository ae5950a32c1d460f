#pragma once

#include "workloads/formats/onnx/reader/node.h"

namespace convrig::onnx_reader {

/// A Constant's value. Throws a Refusal.
Tensor constant_of(const Node& node);

/// Computes the values of a small output whose sizes are known, where the operator is one with which exporters compute
/// shapes and its inputs are known. Otherwise it does nothing.
void fold(const Node& node, Tensor& output);

}  // namespace convrig::onnx_reader
