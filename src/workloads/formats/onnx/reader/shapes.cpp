#include "workloads/formats/onnx/reader/shapes.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <cmath>

#include "workloads/formats/onnx/reader/convolution.h"

// The library infers most shapes. The rules here are for operators that are newer than the oldest library that we
// build with, or that changed since, or where it differs from ONNX Runtime.
namespace convrig::onnx_reader {
namespace {

class LibraryContext final : public onnx::InferenceContext {
 public:
  explicit LibraryContext(const Node& node) : node_(node), constants_(node.inputs.size()), outputs_(node.outputs) {
    for (const Tensor* input : node.inputs) types_.push_back(input != nullptr ? type_proto(*input) : onnx::TypeProto());
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override { return node_.attribute(name); }
  size_t getNumInputs() const override { return node_.inputs.size(); }
  const onnx::TypeProto* getInputType(size_t i) const override {
    return node_.inputs.at(i) != nullptr ? &types_[i] : nullptr;
  }
  const onnx::TensorProto* getInputData(size_t i) const override {
    if (node_.inputs.at(i) == nullptr || !node_.inputs[i]->has_all_values()) return nullptr;
    if (!constants_[i]) constants_[i] = tensor_proto(*node_.inputs[i]);
    return &*constants_[i];
  }
  size_t getNumOutputs() const override { return outputs_.size(); }
  onnx::TypeProto* getOutputType(size_t i) override { return &outputs_.at(i); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& /*name*/) override { return nullptr; }
  const onnx::SparseTensorProto* getInputSparseData(size_t /*i*/) const override { return nullptr; }
  const onnx::TensorShapeProto* getSymbolicInput(size_t /*i*/) const override { return nullptr; }

 private:
  const Node& node_;
  std::vector<onnx::TypeProto> types_;
  mutable std::vector<std::optional<onnx::TensorProto>> constants_;
  std::vector<onnx::TypeProto> outputs_;
};

std::vector<Tensor> inferred_by_library(const Node& node) {
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op, node.opset, node.domain);
  if (schema == nullptr || !schema->has_type_and_shape_inference_function())
    throw Refusal("convrig has no rule for it");
  // The library takes for granted what its checker would have seen to.
  for (size_t i = 0; i < static_cast<size_t>(schema->min_input()); ++i) {
    const bool is_optional = i < schema->inputs().size() && schema->inputs()[i].GetOption() == onnx::OpSchema::Optional;
    if (!is_optional) node.input(i);
  }
  for (const auto& [key, attribute] : schema->attributes()) {
    if (attribute.required && node.attribute(key) == nullptr) throw Refusal("its attribute {} is missing", key);
  }
  LibraryContext context(node);
  schema->GetTypeAndShapeInferenceFunction()(context);
  std::vector<Tensor> outputs;
  outputs.reserve(node.outputs);
  for (size_t i = 0; i < node.outputs; ++i) outputs.push_back(tensor_of(*context.getOutputType(i), {}));
  return outputs;
}

Sizes pooled_sizes(const Node& node) {
  Sizes sizes = node.sizes(0);
  const std::vector<Axis> axes =
      window_axes(node, sizes, node.per_axis("kernel_shape", node.integers("kernel_shape").size(), 1));
  for (size_t i = 0; i < axes.size(); ++i) {
    const Axis& axis = axes[i];
    const int64_t room = axis.input + axis.pad_begin + axis.pad_end - axis.span();
    const bool rounds_up = node.integer("ceil_mode", 0) != 0;
    int64_t size = (room + (rounds_up ? axis.stride - 1 : 0)) / axis.stride + 1;
    if (rounds_up && (size - 1) * axis.stride >= axis.input + axis.pad_begin) --size;  // It would start in the padding.
    sizes[i + 2] = axis.input < 0 || size < 0 ? kUnknown : size;
  }
  return sizes;
}

Sizes padded_sizes(const Node& node) {
  Sizes sizes = node.sizes(0);
  const std::vector<size_t> axes = axis_indices(node.attribute_or_input("axes", 3), sizes.size());
  const Sizes pads = node.attribute_or_input("pads", 1);
  if (pads.size() != 2 * axes.size()) throw Refusal("it has {} pads for {} axes", pads.size(), axes.size());
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= kLargestSize || pads[i] <= -kLargestSize) throw Refusal("a pad is {}", pads[i]);
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    if (sizes[axes[i]] >= 0) sizes[axes[i]] = std::max(sizes[axes[i]] + pads[i] + pads[axes.size() + i], kUnknown);
  }
  return sizes;
}

Sizes resized_sizes(const Node& node) {
  Sizes sizes = node.sizes(0);
  const std::vector<size_t> axes = axis_indices(node.integers("axes"), sizes.size());
  const bool by_size = node.has_input(3);
  const std::vector<double>& targets = node.values(by_size ? 3 : node.opset <= 10 ? 1 : 2);
  if (targets.size() != axes.size())
    throw Refusal("it has {} sizes or scales for {} axes", targets.size(), axes.size());
  const std::string policy = by_size ? node.text("keep_aspect_ratio_policy", "stretch") : "stretch";
  if (policy != "stretch" && !(node.input(0).has_all_sizes() && node.input(3).has_all_values()))
    throw Refusal("its sizes are unknown");
  std::vector<float> ratios;
  ratios.reserve(axes.size());
  for (size_t i = 0; i < axes.size(); ++i)
    ratios.push_back(static_cast<float>(targets[i]) / static_cast<float>(sizes[axes[i]]));
  const auto [least, most] = std::minmax_element(ratios.begin(), ratios.end());
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto size = static_cast<float>(sizes[axes[i]]);
    const double result = policy != "stretch" ? std::round(size * (policy == "not_larger" ? *least : *most))
                          : by_size           ? targets[i]
                          : size < 0          ? -1
                                              : size * static_cast<float>(targets[i]);
    sizes[axes[i]] = std::max(to_int64(result), kUnknown);
  }
  return sizes;
}

Sizes reduced_sizes(const Node& node) {
  Sizes sizes = node.sizes(0);
  const Sizes listed = node.attribute_or_input("axes", 1);
  if (listed.empty() && node.integer("noop_with_empty_axes", 0) != 0) return sizes;
  constexpr int64_t kDropped = kUnknown - 1;
  for (const size_t axis : axis_indices(listed, sizes.size()))
    sizes[axis] = node.integer("keepdims", 1) != 0 ? 1 : kDropped;
  std::erase(sizes, kDropped);
  return sizes;
}

Sizes sliced_sizes(const Node& node) {
  Sizes sizes;
  for (const Span& span : slice_spans(node)) sizes.push_back(span.size);
  return sizes;
}

// The last part takes what is left.
std::vector<Tensor> split_into_equal_parts(const Node& node) {
  std::vector<Tensor> parts(node.outputs, {.type = node.input(0).type, .sizes = node.sizes(0)});
  const size_t axis = axis_index(node.integer("axis", 0), node.sizes(0).size());
  int64_t rest = node.sizes(0)[axis];
  if (rest < 0 || parts.empty()) return parts;
  const int64_t each = (rest + std::ssize(parts) - 1) / std::ssize(parts);
  for (Tensor& part : parts) rest -= (*part.sizes)[axis] = std::min(each, rest);
  return parts;
}

Node as_standard(Node node, const std::string& op) {
  node.op = op;
  node.domain.clear();
  node.opset = library_opset();
  return node;
}

// ONNX Runtime's quantised operators are the standard ones, with a scale and a zero point after each input.
Node without_quantization(Node node) {
  node.op.erase(0, std::string_view("QLinear").size());
  const bool is_binary = node.op == "Add" || node.op == "Mul";
  std::vector<const Tensor*> inputs;
  for (size_t i = node.op == "Concat" ? 2 : 0; i < node.inputs.size(); i += 3) inputs.push_back(node.inputs[i]);
  if (node.op != "Concat") inputs.resize(is_binary ? 2 : 1);
  node.inputs = std::move(inputs);
  return as_standard(node, node.op);
}

// libonnx 1.12 takes a missing `onesided` for 0.
Sizes spectrum_sizes(const Node& node) {
  const Sizes& signal = node.sizes(0);
  const Sizes step = node.integer_values(1);
  const Sizes frame = node.has_input(3) ? node.integer_values(3) : node.has_input(2) ? node.sizes(2) : Sizes();
  if (signal.size() < 2 || step.size() != 1 || step[0] < 1 || frame.size() != 1 || frame[0] < 1)
    throw Refusal("its frames are unknown");
  const int64_t frames = signal[1] < frame[0] ? kUnknown : (signal[1] - frame[0]) / step[0] + 1;
  return {signal[0], frames, node.integer("onesided", 1) != 0 ? frame[0] / 2 + 1 : frame[0], 2};
}

// A standard operator's shapes, for one that has its channels last.
std::vector<Tensor> channels_last_shapes(Node node) {
  const Tensor input{.type = node.input(0).type, .sizes = with_channels_first(node.sizes(0))};
  node.inputs[0] = &input;
  node.attributes.erase("channels_last");
  std::vector<Tensor> outputs = output_shapes(node);
  for (Tensor& output : outputs) {
    if (output.sizes) output.sizes = with_channels_last(*output.sizes);
  }
  return outputs;
}

// ReorderInput's rounding is left to the convolution that follows it.
std::vector<Tensor> blocked_shapes(const Node& node) {
  if (node.op.ends_with("Pool")) return output_shapes(as_standard(node, node.op));
  Sizes sizes = node.sizes(0);
  if (node.op == "ReorderInput") {
    if (is_channels_last(node)) sizes = with_channels_first(sizes);
  } else if (node.op == "ReorderOutput" && sizes.size() > 1) {
    sizes[1] = std::max(node.integer("channels", kUnknown), kUnknown);
    if (is_channels_last(node)) sizes = with_channels_last(sizes);
  } else if (node.op == "Upsample") {
    const Sizes scales = node.per_axis("scales", sizes.size(), 1);
    for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = std::max(sizes[i] * scales[i], kUnknown);
  } else {
    throw Refusal("convrig has no rule for it");
  }
  return {{.type = node.input(0).type, .sizes = std::move(sizes)}};
}

bool is_among(std::string_view op, std::string_view ops) { return contains(ops, fmt::format(" {} ", op)); }

}  // namespace

std::vector<Span> slice_spans(const Node& node) {
  std::vector<Span> spans;
  for (const int64_t size : node.sizes(0)) spans.push_back({.size = size});
  const Sizes starts = node.attribute_or_input("starts", 1);
  const Sizes ends = node.attribute_or_input("ends", 2);
  const Sizes axes = node.attribute_or_input("axes", 3);
  const Sizes steps = node.attribute_or_input("steps", 4);
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t axis = axis_index(axes.empty() ? static_cast<int64_t>(i) : axes.at(i), spans.size());
    const int64_t size = node.sizes(0)[axis];
    const int64_t step = steps.empty() ? 1 : std::clamp(steps.at(i), -kLargestSize, kLargestSize);
    if (step == 0) throw Refusal("a step is 0");
    if (size <= 0) continue;
    const auto from_front = [&](int64_t index) { return index < 0 ? index + size : index; };
    const int64_t first = std::clamp<int64_t>(from_front(starts[i]), 0, step > 0 ? size : size - 1);
    const int64_t end = std::clamp<int64_t>(from_front(ends.at(i)), step > 0 ? 0 : -1, step > 0 ? size : size - 1);
    spans[axis] = {first, step, std::max<int64_t>((end - first + step + (step > 0 ? -1 : 1)) / step, 0)};
  }
  return spans;
}

int library_opset() { return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second; }

std::vector<Tensor> output_shapes(const Node& node) {
  const std::string& op = node.op;
  const auto one = [&](std::optional<Sizes> sizes) {
    return std::vector<Tensor>{{.type = node.input(0).type, .sizes = std::move(sizes)}};
  };
  const bool is_runtimes = node.domain == "com.microsoft";
  if (is_runtimes && op.starts_with("QLinear") && !contains(op, "Conv"))
    return is_channels_last(node) ? channels_last_shapes(without_quantization(node))
                                  : output_shapes(without_quantization(node));
  if (is_runtimes && op == "NhwcMaxPool") return channels_last_shapes(as_standard(node, "MaxPool"));
  if (node.domain == kBlockedDomain) return blocked_shapes(node);
  if (!is_runtimes && !node.domain.empty()) return inferred_by_library(node);

  if (op == "DequantizeLinear") {
    const auto type = static_cast<int32_t>(node.integer("output_dtype", 0));
    return {{.type = type != 0 ? type : node.input(1).type, .sizes = node.input(0).sizes, .is_dequantized = true}};
  }
  if (op == "QuantizeLinear")
    return {{.type = node.has_input(2) ? node.input(2).type : onnx::TensorProto::UINT8, .sizes = node.input(0).sizes}};
  if (is_among(
          op,
          " Gelu FastGelu QuickGelu BiasGelu Mish Swish HardSwish Celu GroupNormalization GroupNorm RMSNormalization"
          " MeanVarianceNormalization SkipLayerNormalization RotaryEmbedding BitwiseNot ")) {
    return one(node.input(0).sizes);
  }
  if (is_among(op, " GreaterOrEqual LessOrEqual BitwiseAnd BitwiseOr BitwiseXor ")) {
    Node alike = node;
    alike.op = op.starts_with("Bitwise") ? "Add" : "Greater";
    return inferred_by_library(alike);
  }
  if (is_among(op, " MaxPool AveragePool LpPool ")) {
    return {one(pooled_sizes(node))[0], {.type = onnx::TensorProto::INT64, .sizes = pooled_sizes(node)}};
  }
  if (op == "DFT" && node.opset >= 20 && library_opset() < 20)
    throw Refusal("convrig has no rule for this version of it");
  if (op == "STFT") return one(spectrum_sizes(node));
  if (op == "Pad") return one(padded_sizes(node));
  if (op == "Resize") return one(resized_sizes(node));
  if (op == "Slice") return one(sliced_sizes(node));
  if (op.starts_with("Reduce")) return one(reduced_sizes(node));
  if (op == "Split" && node.attribute("num_outputs") != nullptr) return split_into_equal_parts(node);
  return inferred_by_library(node);
}

}  // namespace convrig::onnx_reader
