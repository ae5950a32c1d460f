#pragma once

#include "workloads/formats/onnx/reader/node.h"

namespace convrig::onnx_reader {

/// The types and sizes of the node's outputs, as far as they can be known. Throws a std::exception that says why not.
std::vector<Tensor> output_shapes(const Node& node);

/// The newest opset that the installed ONNX library knows. It applies its last definitions to later ones.
int library_opset();

/// What a Slice takes along one axis.
struct Span {
  int64_t first = 0;
  int64_t step = 1;
  int64_t size = 0;
};
std::vector<Span> slice_spans(const Node& node);

}  // namespace convrig::onnx_reader
