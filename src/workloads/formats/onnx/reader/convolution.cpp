#include "workloads/formats/onnx/reader/convolution.h"

#include <algorithm>

namespace convrig::onnx_reader {
namespace {

void split_padding(int64_t total, bool upper, Axis& axis) {
  axis.pad_begin = upper ? total / 2 : total - total / 2;
  axis.pad_end = total - axis.pad_begin;
}

// Where the operator's definition and ONNX Runtime differ, this follows the runtime.
void apply_output_shape(const Node& node, std::vector<Axis>& axes) {
  const std::string mode = node.text("auto_pad", "NOTSET");
  const Sizes extra = node.per_axis("output_padding", axes.size(), 0);
  const Sizes wanted = node.per_axis("output_shape", node.integers("output_shape").size(), 1);
  if (!wanted.empty() && wanted.size() < axes.size()) throw Refusal("output_shape has too few values");
  for (size_t i = 0; i < axes.size(); ++i) {
    Axis& axis = axes[i];
    axis.output_pad = extra[i];
    if (wanted.empty() && !mode.starts_with("SAME")) continue;
    const int64_t output = wanted.empty() ? axis.input * axis.stride : wanted[wanted.size() - axes.size() + i];
    const int64_t total = axis.stride * (axis.input - 1) - output + axis.output_pad + axis.span();
    if (total < 0 && !wanted.empty()) axis.output_pad -= total;
    split_padding(std::max<int64_t>(total, 0), mode == "SAME_UPPER", axis);
  }
}

Dtype dtype_of(const Node& node) {
  if (node.op == "ConvInteger" || node.op == "QLinearConv") return Dtype::i8;
  const int32_t type = node.input(0).type;
  if (type == onnx::TensorProto::FLOAT) return Dtype::f32;
  if (type == onnx::TensorProto::FLOAT16) return Dtype::f16;
  if (type == onnx::TensorProto::DOUBLE) return Dtype::f64;
  if (type == onnx::TensorProto::BFLOAT16) return Dtype::bf16;
  throw Refusal("its input has element type {}, which is no type that {} takes", type, node.op);
}

const Sizes& all_sizes(const Node& node, size_t i, std::string_view what) {
  if (!node.input(i).has_all_sizes()) throw Refusal("the shape of its {} is unknown: {}", what, node.input(i).cause);
  return node.sizes(i);
}

}  // namespace

bool is_channels_last(const Node& node) { return node.op.starts_with("Nhwc") || node.integer("channels_last", 0) != 0; }

Sizes with_channels_first(Sizes sizes) {
  if (sizes.size() > 2) std::rotate(sizes.begin() + 1, sizes.end() - 1, sizes.end());
  return sizes;
}

Sizes with_channels_last(Sizes sizes) {
  if (sizes.size() > 2) std::rotate(sizes.begin() + 1, sizes.begin() + 2, sizes.end());
  return sizes;
}

size_t weight_input(const Node& node) { return node.op == "QLinearConv" ? 3 : 1; }

bool is_convolution(const Node& node) {
  if (node.domain == kBlockedDomain) return node.op == "Conv";
  if (node.domain == "com.microsoft")
    return node.op == "FusedConv" || node.op == "NhwcConv" || node.op == "NhwcFusedConv" || node.op == "QLinearConv";
  return node.domain.empty() &&
         (node.op == "Conv" || node.op == "ConvTranspose" || node.op == "ConvInteger" || node.op == "QLinearConv");
}

bool is_unread_convolution(const Node& node) {
  return contains(node.op, "Conv") && !contains(node.op, "Conver") && !is_convolution(node);
}

std::vector<Axis> window_axes(const Node& node, const Sizes& input, const Sizes& window) {
  const size_t rank = window.size();
  if (input.size() != rank + 2) throw Refusal("the input has {} dimensions, and the window {}", input.size(), rank);
  const Sizes strides = node.per_axis("strides", rank, 1);
  const Sizes dilations = node.per_axis("dilations", rank, 1);
  const Sizes pads = node.per_axis("pads", 2 * rank, 0);
  const std::string mode = node.text("auto_pad", "NOTSET");
  if (mode != "NOTSET" && mode != "VALID" && mode != "SAME_UPPER" && mode != "SAME_LOWER") {
    throw Refusal("auto_pad is {}", in_quotes(mode));
  }
  std::vector<Axis> axes;
  for (size_t i = 0; i < rank; ++i) {
    Axis axis{input[i + 2], window[i], strides[i], dilations[i], pads[i], pads[rank + i]};
    if (mode != "NOTSET") {
      const int64_t covered = (axis.input - 1) / axis.stride * axis.stride + axis.span();
      split_padding(mode == "VALID" ? 0 : std::max<int64_t>(covered - axis.input, 0), mode == "SAME_UPPER", axis);
    }
    axes.push_back(axis);
  }
  return axes;
}

Problem problem_of(const Node& node) {
  Sizes x = all_sizes(node, 0, "input");
  Sizes w = all_sizes(node, weight_input(node), "weight");
  if (is_channels_last(node)) x = with_channels_first(x);
  if (node.op == "NhwcConv") w = with_channels_first(w);
  if (w.size() < 3) throw Refusal("its weight has {}", counted(std::ssize(w), "dimension"));
  Problem problem{
      .dtype = dtype_of(node), .groups = node.integer("group", 1), .transposed = node.op == "ConvTranspose"};
  if (problem.groups < 1 || problem.groups >= kLargestSize) throw Refusal("group is {}", problem.groups);
  problem.axes = window_axes(node, x, {w.begin() + 2, w.end()});
  problem.n = x[0];
  problem.c = x[1];
  problem.k = problem.transposed ? w[1] * problem.groups : w[0];
  const int64_t c = problem.transposed ? w[0] : w[1] * problem.groups;
  // The CPU's block is not in the file, so only the weight shows to what the input's channels were rounded up.
  constexpr int64_t kLargestBlock = 16;
  if (node.domain == kBlockedDomain && c > problem.c && c - problem.c < kLargestBlock) problem.c = c;
  if (c != problem.c) throw Refusal("its weight is for {} input channels, and its input has {}", c, problem.c);
  if (is_channels_last(node)) problem.layout = problem.out_layout = Layout::nhwc;
  if (node.op == "NhwcConv") problem.filter_layout = Layout::nhwc;
  if (problem.transposed) apply_output_shape(node, problem.axes);
  validate(problem);
  return problem;
}

Tensor output_of(const Node& node, const Problem& problem) {
  Tensor output{.type = node.op == "ConvInteger" ? onnx::TensorProto::INT32 : node.input(0).type,
                .sizes = problem.outputs()};
  output.sizes->insert(output.sizes->begin(), {problem.n, problem.k});
  if (is_channels_last(node)) output.sizes = with_channels_last(*output.sizes);
  return output;
}

}  // namespace convrig::onnx_reader
