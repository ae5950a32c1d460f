#include "workloads/formats/xla/operation.h"

#include <algorithm>

#include "workloads/formats/stated_sizes.h"

namespace convrig::formats::xla {
namespace {

// Arithmetic on a few of these cannot overflow.
constexpr int64_t kLargestValue = int64_t{1} << 31;

// A shape under its labels.
struct Operand {
  const Shape& shape;
  std::string_view labels;

  int64_t size(char label) const { return shape.sizes[labels.find(label)]; }
  int64_t axis(size_t i) const { return size(static_cast<char>('0' + i)); }
  size_t rank() const { return labels.size() - 2; }
  Layout layout(char channels) const { return labels[shape.innermost] == channels ? Layout::nhwc : Layout::nchw; }
  Numbers sizes(char outer, char channels) const {
    Numbers all{size(outer), size(channels)};
    for (size_t i = 0; i < rank(); ++i) all.push_back(axis(i));
    return all;
  }
};

// The operation, with its labels checked and its defaults filled in.
struct Checked {
  Operand lhs, rhs, out;
  Window window;
};

void require_moderate(const Numbers& values, int64_t least, std::string_view what) {
  for (const int64_t value : values) {
    if (value < least || value >= kLargestValue) throw Refusal("{} holds {}", what, value);
  }
}

Checked checked(const Operation& operation) {
  const size_t dimensions = operation.labels[0].size();
  if (dimensions < 3 || dimensions > kMaxRank + 2)
    throw Refusal("a convolution has 1, 2 or 3 spatial axes, not {}", std::max<size_t>(dimensions, 2) - 2);
  for (size_t i = 0; i < operation.shapes.size(); ++i) {
    const std::string wanted = std::string(i == 1 ? "io012" : "bf012").substr(0, dimensions);
    if (!std::ranges::is_permutation(operation.labels[i], wanted))
      throw Refusal("the labels {} do not name each of {} once", in_quotes(operation.labels[i]), wanted);
    const Shape& shape = operation.shapes[i];
    if (shape.sizes.size() != dimensions || shape.innermost >= dimensions)
      throw Refusal("the shape {} does not fit the labels {}", bracketed(shape.sizes), operation.labels[i]);
    require_moderate(shape.sizes, 1, "a shape");
  }
  const auto operand = [&](size_t i) { return Operand{operation.shapes[i], operation.labels[i]}; };
  Checked result{operand(0), operand(1), operand(2), operation.window};
  const auto fill = [&](Numbers& values, int64_t usual, std::string_view what) {
    if (values.empty()) values.assign(dimensions - 2, usual);
    if (values.size() != dimensions - 2) throw Refusal("{} does not have a value for each axis", what);
    require_moderate(values, usual == 0 ? -kLargestValue : 1, what);
  };
  Window& window = result.window;
  fill(window.stride, 1, "stride");
  fill(window.low, 0, "pad");
  fill(window.high, 0, "pad");
  fill(window.lhs_dilate, 1, "lhs_dilate");
  fill(window.rhs_dilate, 1, "rhs_dilate");
  require_moderate({operation.feature_groups, operation.batch_groups}, 1, "a group count");
  const Numbers filter = result.rhs.sizes('o', 'i');
  if (!window.size.empty() && !std::equal(window.size.begin(), window.size.end(), filter.begin() + 2, filter.end()))
    throw Refusal("the window's size is {}, but the filter is {}", bracketed(window.size), bracketed(filter));
  if (result.lhs.size('f') != result.rhs.size('i') * operation.feature_groups) {
    throw Refusal("the input has {} features, but the filter has {} in each of {}", result.lhs.size('f'),
                  result.rhs.size('i'), counted(operation.feature_groups, "group"));
  }
  return result;
}

// XLA's own rule, which holds whatever the operation stands for.
void require_result(const Checked& call, int64_t batch_groups) {
  Numbers sizes{call.lhs.size('b') / batch_groups, call.rhs.size('o')};
  for (size_t i = 0; i < call.lhs.rank(); ++i) {
    const Window& window = call.window;
    const int64_t padded = (call.lhs.axis(i) - 1) * window.lhs_dilate[i] + 1 + window.low[i] + window.high[i];
    const int64_t span = (call.rhs.axis(i) - 1) * window.rhs_dilate[i] + 1;
    sizes.push_back(padded < span ? 0 : (padded - span) / window.stride[i] + 1);
  }
  if (const Numbers stated = call.out.sizes('b', 'f'); stated != sizes)
    throw Refusal("its output is {}, but its sizes and pads give {}", bracketed(stated), bracketed(sizes));
}

Dtype dtype_of_element(std::string_view type) {
  constexpr std::pair<std::string_view, Dtype> kTypes[] = {
      {"f64", Dtype::f64},         {"f32", Dtype::f32},      {"f16", Dtype::f16}, {"bf16", Dtype::bf16},
      {"s8", Dtype::i8},           {"u8", Dtype::i8},        {"i8", Dtype::i8},   {"ui8", Dtype::i8},
      {"f8e4m3fn", Dtype::f8e4m3}, {"f8e5m2", Dtype::f8e5m2}};
  for (const auto& [word, dtype] : kTypes) {
    if (equal_ignoring_case(type, word)) return dtype;
  }
  throw Refusal("a problem record cannot state the type {}", in_quotes(type));
}

bool any_above_one(const Numbers& values) {
  return std::ranges::any_of(values, [](int64_t value) { return value > 1; });
}

// The layer whose input is this operand, under these labels.
Problem layer_of(Direction dir, const Operand& input, char batch, char channels, int64_t k, int64_t groups) {
  Problem problem{.dir = dir, .n = input.size(batch), .c = input.size(channels), .k = k, .groups = groups};
  problem.set_layouts(input.layout(channels));
  for (size_t i = 0; i < input.rank(); ++i) problem.axes.push_back({.input = input.axis(i)});
  return problem;
}

// A window over a dilated gradient has the pads that the layer's own leave of its span.
void mirror_pads(Axis& axis, int64_t low, int64_t high) {
  axis.pad_begin = axis.span() - 1 - low;
  axis.pad_end = end_pad_for(axis, axis.span() - 1 - high);
}

Problem forward(const Checked& call, int64_t groups) {
  Problem problem = layer_of(Direction::fwd, call.lhs, 'b', 'f', call.rhs.size('o'), groups);
  const Window& window = call.window;
  for (size_t i = 0; i < problem.axes.size(); ++i) {
    problem.axes[i] = {call.lhs.axis(i),     call.rhs.axis(i), window.stride[i],
                       window.rhs_dilate[i], window.low[i],    window.high[i]};
  }
  require_output(problem, call.out.sizes('b', 'f'));
  return problem;
}

Problem data_gradient(const Checked& call, int64_t groups) {
  if (any_above_one(call.window.stride)) throw Refusal("it has both a stride and a dilated input, as no layer has");
  Problem problem = layer_of(Direction::bwd_data, call.out, 'b', 'f', call.lhs.size('f'), groups);
  for (size_t i = 0; i < problem.axes.size(); ++i) {
    problem.axes[i] = {call.out.axis(i), call.rhs.axis(i), call.window.lhs_dilate[i], call.window.rhs_dilate[i]};
    mirror_pads(problem.axes[i], call.window.low[i], call.window.high[i]);
  }
  require_output(problem, call.lhs.sizes('b', 'f'));
  return problem;
}

Problem filter_gradient(const Checked& call, int64_t groups) {
  const Window& window = call.window;
  Problem problem = layer_of(Direction::bwd_weight, call.lhs, 'f', 'b', call.rhs.size('o'), groups);
  for (size_t i = 0; i < problem.axes.size(); ++i) {
    Axis& axis =
        problem.axes[i] = {call.lhs.axis(i), call.out.axis(i), window.rhs_dilate[i], window.stride[i], window.low[i]};
    axis.pad_end = end_pad_for(axis, window.high[i]);
  }
  require_output(problem, call.rhs.sizes('i', 'o'));
  return problem;
}

// That of a transposed layer, as its mirror has it: the two operands change places.
Problem mirrored_filter_gradient(const Checked& call, int64_t groups) {
  const Window& window = call.window;
  if (any_above_one(window.rhs_dilate)) throw Refusal("it has both a stride and a dilated input, as no layer has");
  Problem problem = layer_of(Direction::bwd_weight, call.rhs, 'i', 'o', call.lhs.size('b'), groups);
  for (size_t i = 0; i < problem.axes.size(); ++i) {
    problem.axes[i] = {call.rhs.axis(i), call.out.axis(i), window.lhs_dilate[i], window.stride[i]};
    mirror_pads(problem.axes[i], window.low[i], window.high[i]);
  }
  require_output(problem, call.lhs.sizes('f', 'b'));
  return problem;
}

std::string layer_key(Problem problem, std::string_view filter_labels) {
  problem.dir = Direction::fwd;
  problem.set_layouts(Layout::nchw);
  return describe(problem).append(filter_labels);
}

}  // namespace

Problem problem_of_call(const Operation& operation, Direction dir) {
  const Checked call = checked(operation);
  if (any_above_one(call.window.lhs_dilate) || operation.batch_groups > 1)
    throw Refusal("a call to a library has no lhs_dilate and no batch_group_count");
  Problem problem = forward(call, operation.feature_groups);
  problem.dir = dir;
  problem.dtype = dtype_of_element(operation.shapes[dir == Direction::bwd_data ? 2 : 0].type);
  return problem;
}

Problem Gradients::problem_of(const Operation& operation) {
  const Checked call = checked(operation);
  const Dtype dtype = dtype_of_element(operation.shapes[0].type);
  require_result(call, operation.batch_groups);
  const Window& window = call.window;
  const bool dilates_input = any_above_one(window.lhs_dilate);
  const bool has_stride = any_above_one(window.stride);
  const auto typed = [&](Problem problem) {
    problem.dtype = dtype;
    return problem;
  };
  if (operation.batch_groups > 1 || call.lhs.labels.find('f') < call.lhs.labels.find('b')) {
    if (operation.feature_groups > 1) throw Refusal("a filter's gradient has no feature_group_count");
    return typed((dilates_input ? mirrored_filter_gradient : filter_gradient)(call, operation.batch_groups));
  }
  // With a stride, a reversed filter is the gradient of a transposed layer, which is its mirror's forward pass.
  if (dilates_input || (operation.has_reversed_filter && !has_stride))
    return typed(data_gradient(call, operation.feature_groups));

  // JAX prints no `reverse` for a 1x1 filter. Then the gradient shows only in that it takes an earlier layer's filter
  // with i and o exchanged.
  std::string exchanged(call.rhs.labels);
  std::swap(exchanged[exchanged.find('i')], exchanged[exchanged.find('o')]);
  bool may_be_gradient = !has_stride;
  for (size_t i = 0; i < call.rhs.rank(); ++i) {
    const int64_t span = (call.rhs.axis(i) - 1) * window.rhs_dilate[i] + 1;
    may_be_gradient = may_be_gradient && window.low[i] < span && window.high[i] < span;
  }
  if (may_be_gradient) {
    Problem gradient = typed(data_gradient(call, operation.feature_groups));
    if (forward_layers_.contains(layer_key(gradient, exchanged))) return gradient;
  }
  Problem problem = typed(forward(call, operation.feature_groups));
  forward_layers_.insert(layer_key(problem, call.rhs.labels));
  return problem;
}

}  // namespace convrig::formats::xla
