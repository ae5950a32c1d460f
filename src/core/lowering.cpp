#include "core/lowering.h"

#include <algorithm>

namespace convrig {

Problem with_two_axes_or_more(Problem problem) {
  if (problem.rank() == 1) problem.axes = {Axis{}, problem.axes[0]};
  return problem;
}

Problem without_transposition(const Problem& problem) {
  if (!problem.transposed) return problem;
  Problem mirror = problem;
  mirror.transposed = false;
  mirror.epilogue.on_input = problem.is_fused();
  std::swap(mirror.c, mirror.k);
  std::swap(mirror.layout, mirror.out_layout);
  if (problem.dir != Direction::bwd_weight) {
    mirror.dir = problem.dir == Direction::fwd ? Direction::bwd_data : Direction::fwd;
  }
  for (Axis& axis : mirror.axes) {
    axis.input = problem.output(axis);
    // Output padding of a whole stride or more would give the mirror one more output than the layer has inputs.
    axis.pad_end -= std::max<int64_t>(0, axis.output_pad - (axis.stride - 1));
    if (axis.pad_end < 0) {
      throw Refusal("no ordinary convolution computes a transposed layer with output padding {} at stride {}",
                    axis.output_pad, axis.stride);
    }
    axis.output_pad = 0;
  }
  return mirror;
}

std::optional<Problem> with_symmetric_pad(const Problem& problem) {
  Problem symmetric = problem;
  for (Axis& axis : symmetric.axes) {
    if (axis.pad_end == axis.pad_begin) continue;
    const int64_t output = problem.output(axis);
    if (problem.transposed) axis.output_pad += axis.pad_begin - axis.pad_end;
    axis.pad_end = axis.pad_begin;
    const bool valid = problem.transposed ? axis.output_pad >= 0 && axis.output_pad < axis.stride
                                          : axis.span() <= axis.input + 2 * axis.pad_begin;
    if (!valid || problem.output(axis) != output) return std::nullopt;
  }
  return symmetric;
}

}  // namespace convrig
