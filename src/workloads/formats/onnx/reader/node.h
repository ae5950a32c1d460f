#pragma once

#include "workloads/formats/onnx/reader/tensor.h"

namespace convrig::onnx_reader {

using Attributes = std::map<std::string, const onnx::AttributeProto*>;

/// Sizes in shape arithmetic stay below this, so that it cannot overflow.
inline constexpr int64_t kLargestSize = int64_t{1} << 31;

/// One operation, with its inputs and attributes looked up. An accessor throws a Refusal if what it asks for is not
/// there or not known.
struct Node {
  std::string op;
  std::string domain;  ///< Empty for ONNX's own.
  int opset = 0;
  std::vector<const Tensor*> inputs;  ///< Null where an optional one is left out.
  size_t outputs = 0;
  Attributes attributes;

  /// ONNX also leaves an input out by passing an empty tensor.
  bool has_input(size_t i) const { return i < inputs.size() && inputs[i] != nullptr && inputs[i]->sizes != Sizes{0}; }
  const Tensor& input(size_t i) const;
  /// Some of them may be kUnknown.
  const Sizes& sizes(size_t i) const;
  /// Some of them may be NaN.
  const std::vector<double>& values(size_t i) const;
  Sizes integer_values(size_t i) const;

  const onnx::AttributeProto* attribute(const std::string& name) const;
  int64_t integer(const std::string& name, int64_t otherwise) const;
  std::string text(const std::string& name, const std::string& otherwise) const;
  /// Empty if absent.
  Sizes integers(const std::string& name) const;
  /// Exactly `count` of them, none negative; `otherwise` for each if the attribute is absent.
  Sizes per_axis(const std::string& name, size_t count, int64_t otherwise) const;
  /// The attribute, or in later opsets the input; empty if there is neither.
  Sizes attribute_or_input(const std::string& name, size_t i) const;
};

/// An axis counted from the front, where a negative one counts from the back. Throws a Refusal.
size_t axis_index(int64_t axis, size_t rank);
/// As axis_index for each; every axis for an empty list.
std::vector<size_t> axis_indices(const Sizes& axes, size_t rank);

}  // namespace convrig::onnx_reader
