#include "workloads/formats/onnx/reader/node.h"

#include <algorithm>

#include "support/error.h"

namespace convrig::onnx_reader {

const Tensor& Node::input(size_t i) const {
  if (i >= inputs.size() || inputs[i] == nullptr) throw Refusal("input {} is missing", i);
  return *inputs[i];
}

const Sizes& Node::sizes(size_t i) const {
  if (!input(i).sizes) throw Refusal("the shape of input {} is unknown", i);
  const Sizes& found = *input(i).sizes;
  if (std::any_of(found.begin(), found.end(), [](int64_t size) { return size >= kLargestSize; })) {
    throw Refusal("a size of input {} is too large", i);
  }
  return found;
}

const std::vector<double>& Node::values(size_t i) const {
  if (!input(i).values) throw Refusal("input {} is known only when the model runs", i);
  return *input(i).values;
}

Sizes Node::integer_values(size_t i) const {
  if (!input(i).has_all_values()) throw Refusal("input {} is known only when the model runs", i);
  Sizes integers(values(i).size());
  std::transform(values(i).begin(), values(i).end(), integers.begin(), to_int64);
  return integers;
}

const onnx::AttributeProto* Node::attribute(const std::string& name) const {
  const auto found = attributes.find(name);
  return found != attributes.end() ? found->second : nullptr;
}

int64_t Node::integer(const std::string& name, int64_t otherwise) const {
  return attribute(name) != nullptr ? attribute(name)->i() : otherwise;
}

std::string Node::text(const std::string& name, const std::string& otherwise) const {
  return attribute(name) != nullptr && !attribute(name)->s().empty() ? attribute(name)->s() : otherwise;
}

Sizes Node::integers(const std::string& name) const {
  const onnx::AttributeProto* found = attribute(name);
  return found != nullptr ? Sizes(found->ints().begin(), found->ints().end()) : Sizes();
}

Sizes Node::per_axis(const std::string& name, size_t count, int64_t otherwise) const {
  Sizes found = integers(name);
  if (found.empty()) found.assign(count, otherwise);
  if (found.size() != count) throw Refusal("{} has {} values; expected {}", name, found.size(), count);
  for (const int64_t value : found) {
    if (value < std::min<int64_t>(otherwise, 1) || value >= kLargestSize) throw Refusal("{} holds {}", name, value);
  }
  return found;
}

Sizes Node::attribute_or_input(const std::string& name, size_t i) const {
  return has_input(i) ? integer_values(i) : integers(name);
}

size_t axis_index(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) throw Refusal("there is no axis {} among {}", axis, rank);
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

std::vector<size_t> axis_indices(const Sizes& axes, size_t rank) {
  std::vector<size_t> indices(axes.empty() ? rank : axes.size());
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = axes.empty() ? i : axis_index(axes[i], rank);
  return indices;
}

}  // namespace convrig::onnx_reader
