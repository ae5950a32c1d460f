#include "workloads/formats/onnx/reader/fusion.h"

#include <cmath>
#include <utility>

#include "workloads/formats/onnx/reader/convolution.h"

namespace convrig::onnx_reader {
namespace {

// The shortest decimal of a float, so that a slope of 0.1 is not 0.10000000149.
double as_written(float value) { return to_real(fmt::format("{}", value)).value_or(NAN); }

double real_attribute(const Node& node, const std::string& name, double otherwise) {
  const onnx::AttributeProto* attribute = node.attribute(name);
  return attribute != nullptr ? as_written(attribute->f()) : otherwise;
}

// An attribute, and from opset 11 an input.
double clip_bound(const Node& node, const std::string& name, size_t input) {
  if (!node.has_input(input)) return real_attribute(node, name, NAN);
  const auto& values = node.input(input).values;
  return values && values->size() == 1 ? values->front() : NAN;
}

bool take_activation(std::string_view op, const std::vector<double>& parameters, Epilogue& epilogue) {
  if (op == "Relu") epilogue.activation = Activation::relu;
  if (op == "HardSwish") epilogue.activation = Activation::hardswish;
  if (op == "Gelu") epilogue.activation = Activation::gelu;
  if (op == "QuickGelu" && parameters == std::vector{1.0}) epilogue.activation = Activation::silu;
  if (op == "Clip" && parameters == std::vector{0.0, 6.0}) epilogue.activation = Activation::relu6;
  if (op == "LeakyRelu" && parameters.size() == 1 && std::isfinite(parameters[0])) {
    epilogue.activation = Activation::leaky_relu;
    epilogue.slope = parameters[0];
  }
  return epilogue.activation != Activation::none;
}

bool take_addend(const Tensor& addend, Problem& problem) {
  if (!addend.has_all_sizes()) return false;
  Sizes whole = problem.outputs();
  whole.insert(whole.begin(), {problem.n, problem.k});
  if (addend.sizes == (problem.out_layout == Layout::nchw ? whole : with_channels_last(whole)))
    return !std::exchange(problem.epilogue.residual, true);
  Sizes per_channel(whole.size(), 1);
  per_channel[1] = problem.k;
  if (problem.out_layout != Layout::nchw) return false;
  const bool is_bias = addend.sizes == per_channel || addend.sizes == Sizes(per_channel.begin() + 1, per_channel.end());
  return is_bias && !std::exchange(problem.epilogue.bias, true);
}

bool take_follower(const Node& node, size_t input, Problem& problem) {
  if (node.op == "Add")
    return node.inputs.size() == 2 && node.has_input(1 - input) && take_addend(node.input(1 - input), problem);
  if (input != 0 || node.text("approximate", "none") != "none") return false;
  return take_activation(node.op,
                         node.op == "Clip" ? std::vector{clip_bound(node, "min", 1), clip_bound(node, "max", 2)}
                                           : std::vector{real_attribute(node, "alpha", 0.01)},
                         problem.epilogue);
}

}  // namespace

void Fusion::count_uses(const onnx::GraphProto& graph) {
  for (const onnx::ValueInfoProto& output : graph.output()) ++uses_[output.name()];
  for (const onnx::NodeProto& node : graph.node()) {
    for (const std::string& input : node.input()) ++uses_[input];
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.has_g()) count_uses(attribute.g());
    }
  }
}

void Fusion::begin(const onnx::NodeProto& proto, Layer layer) {
  if (proto.output_size() != 1 || layer.problem.epilogue.activation != Activation::none) return;
  const int64_t uses = uses_[proto.output(0)];
  if (uses == 1 || uses == 2) (uses == 1 ? open_ : used_twice_)[proto.output(0)] = std::move(layer);
}

// Exporters write silu as x * Sigmoid(x), and before opset 14 hardswish as x * HardSigmoid(x).
std::optional<Fusion::Layer> Fusion::extend_by_gate(const onnx::NodeProto& proto, const Node& node) {
  if (!node.domain.empty() || proto.output_size() != 1) return std::nullopt;
  if (proto.input_size() == 1 && used_twice_.contains(proto.input(0)) && uses_[proto.output(0)] == 1) {
    const bool is_hardswish = node.op == "HardSigmoid" && std::abs(6 * real_attribute(node, "alpha", 0.2) - 1) < 1e-6 &&
                              real_attribute(node, "beta", 0.5) == 0.5;
    if (node.op == "Sigmoid" || is_hardswish)
      gates_[proto.output(0)] = {proto.input(0), is_hardswish ? Activation::hardswish : Activation::silu};
  }
  for (int i = 0; i < 2 && node.op == "Mul" && proto.input_size() == 2; ++i) {
    const auto gate = gates_.find(proto.input(i));
    if (gate == gates_.end() || gate->second.first != proto.input(1 - i)) continue;
    Layer layer = used_twice_.at(gate->second.first);
    layer.problem.epilogue.activation = gate->second.second;
    return layer;
  }
  return std::nullopt;
}

std::optional<Fusion::Layer> Fusion::extend(const onnx::NodeProto& proto, const Node& node) {
  if (auto layer = extend_by_gate(proto, node)) return layer;
  for (int i = 0; i < proto.input_size() && (node.domain.empty() || node.domain == "com.microsoft"); ++i) {
    const auto found = open_.find(proto.input(i));
    if (found == open_.end()) continue;
    Layer layer = found->second;
    if (!take_follower(node, static_cast<size_t>(i), layer.problem)) continue;
    begin(proto, layer);
    return layer;
  }
  return std::nullopt;
}

bool read_own_epilogue(const Node& node, Epilogue& epilogue) {
  constexpr size_t kQuantisedBias = 8;
  epilogue.bias = node.op != "ConvInteger" && node.has_input(node.op == "QLinearConv" ? kQuantisedBias : 2);
  if (!node.op.ends_with("FusedConv") && node.domain != kBlockedDomain) return true;
  epilogue.residual = node.has_input(3);
  std::vector<double> parameters;
  if (const onnx::AttributeProto* attribute = node.attribute("activation_params")) {
    for (const float value : attribute->floats()) parameters.push_back(as_written(value));
  }
  const std::string activation = node.text("activation", "");
  return activation.empty() || take_activation(activation, parameters, epilogue);
}

}  // namespace convrig::onnx_reader
