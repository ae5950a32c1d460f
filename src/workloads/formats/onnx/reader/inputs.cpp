#include "workloads/formats/onnx/reader/inputs.h"

#include <fmt/core.h>

namespace convrig::onnx_reader {
namespace {

// Calls `visit` with each dimension of each input that is no weight, and the "INPUT:AXIS" that names it.
template <typename Visit>
void for_each_dimension(const onnx::GraphProto& graph, Visit visit) {
  std::set<std::string> weights;
  for (const onnx::TensorProto& initializer : graph.initializer()) weights.insert(initializer.name());
  for (const onnx::ValueInfoProto& input : graph.input()) {
    const auto& dimensions = input.type().tensor_type().shape().dim();
    for (int axis = 0; axis < dimensions.size() && !weights.contains(input.name()); ++axis) {
      visit(input.name(), static_cast<size_t>(axis), dimensions[axis], fmt::format("{}:{}", input.name(), axis));
    }
  }
}

}  // namespace

Inputs bind_inputs(const onnx::GraphProto& graph, const Bindings& given) {
  using Dimension = onnx::TensorShapeProto::Dimension;
  Inputs inputs{.bindings = given};
  for (const auto& [key, size] : given) inputs.unused.insert(key);
  for_each_dimension(graph, [&](const std::string&, size_t, const Dimension& dimension, const std::string& position) {
    inputs.unused.erase(position);
    inputs.unused.erase(dimension.dim_param());
    if (given.contains(position) && !dimension.dim_param().empty())
      inputs.bindings.emplace(dimension.dim_param(), given.at(position));
  });
  for_each_dimension(graph,
                     [&](const std::string&, size_t axis, const Dimension& dimension, const std::string& position) {
                       if (axis > 0 || dimension.dim_value() > 0 || given.contains(position)) return;
                       const std::string& key = dimension.dim_param().empty() ? position : dimension.dim_param();
                       if (inputs.bindings.emplace(key, 1).second && inputs.assumed_batch.empty())
                         inputs.assumed_batch = key;
                     });

  for (const onnx::ValueInfoProto& input : graph.input()) {
    Tensor& tensor = inputs.tensors[input.name()] = tensor_of(input.type(), inputs.bindings);
    if (!tensor.sizes) tensor.cause = fmt::format("the model's input '{}' has no shape", input.name());
  }
  for_each_dimension(
      graph, [&](const std::string& input, size_t axis, const Dimension& dimension, const std::string& position) {
        Tensor& tensor = inputs.tensors[input];
        if (!tensor.sizes || axis >= tensor.sizes->size()) return;  // Two inputs have one name.
        int64_t& size = (*tensor.sizes)[axis];
        if (const auto bound = inputs.bindings.find(position); bound != inputs.bindings.end()) {
          inputs.changed_fixed_size |= size > 0 && size != bound->second;
          size = bound->second;
        }
        if (size > 0) return;
        size = kUnknown;
        if (tensor.cause.empty()) tensor.cause = fmt::format("the model's input '{}' has open dimensions; give", input);
        tensor.cause += fmt::format(" --dim {}=SIZE", dimension.dim_param().empty() ? position : dimension.dim_param());
      });
  for (const auto& [name, tensor] : inputs.tensors) {
    if (tensor.sizes && !tensor.cause.empty()) inputs.open_causes.insert(tensor.cause);
  }
  return inputs;
}

}  // namespace convrig::onnx_reader
