#pragma once

#include <set>

#include "workloads/formats/onnx/reader/tensor.h"

namespace convrig::onnx_reader {

/// A model's inputs, with sizes for the dimensions that it leaves open.
struct Inputs {
  std::map<std::string, Tensor> tensors;
  Bindings bindings;
  /// A fixed size was replaced, so the shapes that the file stores no longer hold.
  bool changed_fixed_size = false;
  /// The name of a batch dimension that was taken to be 1 for want of a size; else empty.
  std::string assumed_batch;
  /// The causes of the inputs that still have open dimensions.
  std::set<std::string> open_causes;
  /// Of the given names, those that the model does not have.
  std::set<std::string> unused;
};

/// `given` has sizes by a dimension's name, or by "INPUT:AXIS". Only an input's first dimension is guessed.
Inputs bind_inputs(const onnx::GraphProto& graph, const Bindings& given);

}  // namespace convrig::onnx_reader
