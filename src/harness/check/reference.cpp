#include "harness/check/reference.h"

#include <algorithm>
#include <numeric>

namespace convrig::check {
namespace {

int64_t steps_within(int64_t size, int64_t first, int64_t step) { return (size - first + step - 1) / step; }

// The inputs phase, phase + stride, ... of one axis get the taps t for which phase + pad - t * dilation is a multiple
// of the stride, and that quotient is the output that reaches the first of them.
Contraction phase_of(Contraction whole, int axis_index, const Axis& axis, int64_t phase) {
  const int dimension = kDepth + axis_index;
  const int64_t tap_step = axis.stride / std::gcd(axis.stride, axis.dilation);
  const auto reach = [&](int64_t tap) { return phase + axis.pad_begin - tap * axis.dilation; };
  int64_t first_tap = 0;
  while (first_tap < axis.filter && reach(first_tap) % axis.stride != 0) ++first_tap;
  const int64_t taps = steps_within(axis.filter, first_tap, tap_step);

  whole.b_offset += first_tap * whole.b.stride[dimension];
  whole.b = whole.b.slice(dimension, 0, taps, tap_step);
  whole.result_offset += phase * whole.result.stride[dimension];
  whole.result = whole.result.slice(dimension, 0, steps_within(axis.input, phase, axis.stride), axis.stride);
  whole.row_step[axis_index] = 1;
  whole.term_step[axis_index] = -tap_step * axis.dilation / axis.stride;
  whole.shift[axis_index] = reach(first_tap) / axis.stride;
  return whole;
}

std::vector<Contraction> split_into_phases(const std::vector<Contraction>& wholes, int axis_index, const Axis& axis) {
  std::vector<Contraction> phases;
  for (const Contraction& whole : wholes) {
    for (int64_t phase = 0; phase < std::min(axis.stride, axis.input); ++phase) {
      phases.push_back(phase_of(whole, axis_index, axis, phase));
    }
  }
  return phases;
}

}  // namespace

Tensor b_by_term(Direction dir, const Operands& operands) {
  return dir == Direction::fwd ? operands[kW] : operands[b_role(dir)].swapped();
}

std::vector<Contraction> contractions_of(const Problem& problem, const Operands& operands) {
  const bool of_weights = problem.dir == Direction::bwd_weight;
  const Tensor& a = operands[a_role(problem.dir)];
  const Tensor& result = operands[result_role(problem.dir)];
  std::vector<Contraction> parts{{.a = of_weights ? a.swapped() : a,
                                  .b = b_by_term(problem.dir, operands),
                                  .result = of_weights ? result.swapped() : result}};
  const auto axes = three_axes(problem);
  for (int i = 0; i < kMaxRank; ++i) {
    const Axis& axis = axes[static_cast<size_t>(i)];
    if (problem.dir == Direction::bwd_data) {
      parts = split_into_phases(parts, i, axis);
    } else {
      parts[0].row_step[i] = of_weights ? axis.dilation : axis.stride;
      parts[0].term_step[i] = of_weights ? axis.stride : axis.dilation;
      parts[0].shift[i] = -axis.pad_begin;
    }
  }
  for (Contraction& part : parts) {
    part.rows = part.result.elements() / part.groups() / part.columns();
    part.terms = part.b.elements() / part.groups() / part.columns();
  }
  return parts;
}

Contraction bias_gradient_of(const Problem& problem, const Operands& operands, void* one) {
  const Tensor b = operands[epilogue_role(problem)].swapped();
  return {.a = {one, b.element, {b.size[kGroup], 1, b.size[kChannel], 1, 1, 1}},
          .b = b,
          .result = operands[kBias],
          .rows = 1,
          .terms = b.elements() / operands[kBias].elements()};
}

EpiloguePass epilogue_of(const Problem& problem, const Operands& operands) {
  const Tensor& result = operands[epilogue_role(problem)];
  const Epilogue& epilogue = problem.epilogue;
  return {result,        ChannelMap(result), operands[kBias].data, operands[kResidual].data, epilogue.activation,
          epilogue.slope};
}

}  // namespace convrig::check
