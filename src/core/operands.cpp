#include "core/operands.h"

#include <algorithm>

#include "core/lowering.h"

namespace convrig {
namespace {

using Order = std::array<Dimension, kDimensions>;  // Fastest first.

Order order_of(Layout layout, Role role) {
  if (layout == Layout::nchw) {
    return role == kW ? Order{kWidth, kHeight, kDepth, kChannel, kOuter, kGroup}
                      : Order{kWidth, kHeight, kDepth, kChannel, kGroup, kOuter};
  }
  if (layout == Layout::nhwc && role != kW) return {kChannel, kGroup, kWidth, kHeight, kDepth, kOuter};
  return {kChannel, kWidth, kHeight, kDepth, kOuter, kGroup};
}

ScalarType element_of(const Problem& problem, Role role) {
  if (problem.dtype == Dtype::i8) return role == result_role(problem.dir) ? ScalarType::i32 : ScalarType::i8;
  return problem.dtype == Dtype::f16    ? ScalarType::f16
         : problem.dtype == Dtype::bf16 ? ScalarType::bf16
                                        : ScalarType::f32;
}

}  // namespace

Problem lowered(const Problem& problem) {
  if (problem.dtype == Dtype::f64 || problem.dtype == Dtype::f8e4m3 || problem.dtype == Dtype::f8e5m2) {
    throw Refusal("convrig runs f32, tf32, f16, bf16 and i8, but not {}; --dtype replaces it", name(problem.dtype));
  }
  if (problem.dtype == Dtype::i8 && problem.dir != Direction::fwd) throw Refusal("i8 has no backward pass");
  if (problem.dtype == Dtype::i8 && problem.is_fused()) throw Refusal("convrig runs no epilogue in i8");
  return without_transposition(with_two_axes_or_more(problem));
}

std::array<Axis, kMaxRank> three_axes(const Problem& problem) {
  std::array<Axis, kMaxRank> axes;
  std::copy_backward(problem.axes.begin(), problem.axes.end(), axes.end());
  return axes;
}

Operands operands_of(const Problem& problem) {
  const auto [d, h, w] = three_axes(problem);
  const int64_t groups = problem.groups;
  Operands operands{
      Tensor{.size = {groups, problem.n, problem.c / groups, d.input, h.input, w.input}},
      Tensor{.size = {groups, problem.k / groups, problem.c / groups, d.filter, h.filter, w.filter}},
      Tensor{.size = {groups, problem.n, problem.k / groups, problem.output(d), problem.output(h), problem.output(w)}}};
  const Layout layouts[] = {problem.layout, problem.filter_layout, problem.out_layout};
  for (const Role role : {kX, kW, kY}) {
    Tensor& tensor = operands[role];
    tensor.element = element_of(problem, role);
    int64_t stride = 1;
    for (const Dimension dimension : order_of(layouts[role], role)) {
      tensor.stride[dimension] = stride;
      stride *= tensor.size[dimension];
    }
  }
  const Tensor& output = operands[epilogue_role(problem)];
  const int64_t channels = output.size[kChannel];
  if (problem.epilogue.bias) {
    operands[kBias] = {nullptr, output.element, {groups, 1, channels, 1, 1, 1}, {channels, 1, 1, 1, 1, 1}};
  }
  if (problem.epilogue.residual) operands[kResidual] = output;
  return operands;
}

}  // namespace convrig
