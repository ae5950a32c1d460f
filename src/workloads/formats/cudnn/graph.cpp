#include "workloads/formats/cudnn/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "workloads/formats/pytorch/operation.h"
#include "workloads/formats/stated_sizes.h"

namespace convrig::formats::cudnn {
namespace {

Dtype dtype_of_data(std::string_view type) {
  constexpr std::pair<std::string_view, Dtype> kTypes[] = {
      {"DOUBLE", Dtype::f64}, {"FLOAT", Dtype::f32}, {"HALF", Dtype::f16},        {"BFLOAT16", Dtype::bf16},
      {"INT8", Dtype::i8},    {"UINT8", Dtype::i8},  {"FP8_E4M3", Dtype::f8e4m3}, {"FP8_E5M2", Dtype::f8e5m2}};
  for (const auto& [word, dtype] : kTypes) {
    if (type == word || type == fmt::format("CUDNN_DATA_{}", word)) return dtype;
  }
  throw Refusal("a problem record cannot state the type {}", in_quotes(type));
}

// Nothing where both layouts are the same memory.
std::optional<Layout> layout_of(const Tensor& tensor) {
  const std::vector<int64_t>& sizes = tensor.sizes;
  const auto axis = std::find_if(sizes.begin() + 2, sizes.end(), [](int64_t size) { return size > 1; });
  if (sizes[1] == 1 || axis == sizes.end()) return std::nullopt;
  if (tensor.strides.size() != sizes.size()) return tensor.format == "CUDNN_TENSOR_NHWC" ? Layout::nhwc : Layout::nchw;
  return tensor.strides[1] < tensor.strides[static_cast<size_t>(axis - sizes.begin())] ? Layout::nhwc : Layout::nchw;
}

void read_layouts(const Tensor& x, const Tensor& w, const Tensor& y, Problem& problem) {
  const bool seems_last = w.format == "CUDNN_TENSOR_NHWC" || pytorch::is_channels_last(x.sizes, x.strides);
  problem.layout =
      layout_of(x).value_or(layout_of(y).value_or(layout_of(w).value_or(seems_last ? Layout::nhwc : Layout::nchw)));
  problem.filter_layout = layout_of(w).value_or(problem.layout);
  problem.out_layout = layout_of(y).value_or(problem.layout);
}

bool take_addition(const Step& step, size_t own, Problem& problem) {
  if (step.inputs.size() != 2) return false;
  const auto scale = [&](size_t i) { return i < step.scales.size() ? step.scales[i] : 1; };
  if (scale(own) != 1 || (scale(1 - own) != 1 && scale(1 - own) != 0)) return false;
  if (scale(1 - own) == 0) return true;
  std::vector<int64_t> whole = problem.outputs();
  whole.insert(whole.begin(), {problem.n, problem.k});
  std::vector<int64_t> per_channel(whole.size(), 1);
  per_channel[1] = problem.k;
  const std::vector<int64_t>& sizes = step.inputs[1 - own].sizes;
  if (sizes == per_channel && !std::exchange(problem.epilogue.bias, true)) return true;
  return sizes == whole && !std::exchange(problem.epilogue.residual, true);
}

bool take_activation(const Step& step, Epilogue& epilogue) {
  if (step.mode == "GELU_FWD") epilogue.activation = Activation::gelu;
  if (step.mode == "SWISH_FWD" && step.swish_beta.value_or(1) == 1) epilogue.activation = Activation::silu;
  const double slope = step.slope.value_or(0);
  constexpr double kNoClip = 1e38;
  if (step.mode == "RELU_FWD" && step.lower_clip.value_or(0) == 0 && std::abs(slope) < kNoClip) {
    const double upper_clip = step.upper_clip.value_or(kNoClip);
    if (upper_clip == 6 && slope == 0) epilogue.activation = Activation::relu6;
    if (upper_clip >= kNoClip) epilogue.activation = slope == 0 ? Activation::relu : Activation::leaky_relu;
    // The shortest decimal of a float, so that a slope of 0.1 is not 0.10000000149.
    if (upper_clip >= kNoClip) epilogue.slope = to_real(fmt::format("{}", static_cast<float>(slope))).value_or(0);
  }
  return epilogue.activation != Activation::none;
}

}  // namespace

Problem problem_of(const Convolution& convolution) {
  const Tensor& x = convolution.x;
  const Tensor& w = convolution.w;
  const Tensor& y = convolution.y;
  if (x.sizes.size() < 3 || w.sizes.size() != x.sizes.size() || y.sizes.size() != x.sizes.size()) {
    throw Refusal("the call does not give the sizes of its three tensors");
  }
  if (w.sizes[1] < 1 || x.sizes[1] % w.sizes[1] != 0) {
    throw Refusal("the filter's {} channels do not divide the input's {}", w.sizes[1], x.sizes[1]);
  }
  Problem problem{.dir = convolution.dir,
                  .dtype = dtype_of_data(convolution.type),
                  .n = x.sizes[0],
                  .c = x.sizes[1],
                  .k = w.sizes[0],
                  .groups = x.sizes[1] / w.sizes[1]};
  read_layouts(x, w, y, problem);
  for (size_t i = 2; i < x.sizes.size(); ++i) problem.axes.push_back({.input = x.sizes[i], .filter = w.sizes[i]});
  const auto read_list = [&](int64_t Axis::*member, const std::vector<int64_t>& values, std::string_view what) {
    if (values.size() != problem.axes.size()) throw Refusal("the call's {} does not have a value for each axis", what);
    for (size_t i = 0; i < values.size(); ++i) problem.axes[i].*member = values[i];
  };
  read_list(&Axis::pad_begin, convolution.pad_begin, "padding");
  read_list(&Axis::pad_end, convolution.pad_end, "padding");
  read_list(&Axis::stride, convolution.stride, "stride");
  read_list(&Axis::dilation, convolution.dilation, "dilation");
  require_output(problem, y.sizes);
  return problem;
}

std::string read_epilogue(const std::vector<Step>& steps, std::string output, Problem& problem) {
  const auto name_of = [](const Step& step) { return "the operation " + in_quotes(step.mode) + " and any after it"; };
  std::vector<const Step*> left;
  left.reserve(steps.size());
  for (const Step& step : steps) left.push_back(&step);
  while (!left.empty() && problem.dir == Direction::fwd) {
    const auto uses_output = [&](const Step* step) {
      return std::ranges::count(step->inputs, output, &Tensor::id) > 0;
    };
    const auto next = std::ranges::find_if(left, uses_output);
    if (next == left.end()) break;
    const Step& step = **next;
    const auto own = static_cast<size_t>(std::ranges::find(step.inputs, output, &Tensor::id) - step.inputs.begin());
    const bool is_taken =
        std::ranges::count_if(left, uses_output) == 1 &&
        (step.mode == "IDENTITY" ||
         (problem.epilogue.activation == Activation::none &&
          (step.mode == "ADD" ? take_addition(step, own, problem) : take_activation(step, problem.epilogue))));
    if (!is_taken) return name_of(step);
    output = step.output;
    left.erase(next);
  }
  return left.empty() ? "" : name_of(*left[0]);
}

}  // namespace convrig::formats::cudnn
