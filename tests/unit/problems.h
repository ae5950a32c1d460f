#pragma once

#include <rapidcheck.h>

#include <ostream>

#include "core/problem.h"

namespace convrig {

inline std::ostream& operator<<(std::ostream& out, const Problem& problem) { return out << describe(problem); }

inline Problem square_problem(int64_t n, int64_t c, int64_t k, Axis axis, Direction dir = Direction::fwd) {
  return {.dir = dir, .n = n, .c = c, .k = k, .axes = {axis, axis}};
}

/// For use inside an RC_GTEST_PROP: a value from `least` to `most`, both included.
inline int64_t pick(int64_t least, int64_t most) {
  return *rc::gen::resize(100, rc::gen::inRange<int64_t>(least, most + 1));
}

template <NamedEnum Enum>
Enum pick() {
  return static_cast<Enum>(pick(0, kNames<Enum>.size() - 1));
}

/// For use inside an RC_GTEST_PROP: a small valid problem, with any of a record's features.
inline Problem pick_problem() {
  Problem problem{.dir = pick<Direction>(), .dtype = pick<Dtype>(), .n = pick(1, 3), .groups = pick(1, 3)};
  problem.set_layouts(pick<Layout>());
  if (pick(0, 3) == 0) problem.filter_layout = pick<Layout>();
  if (pick(0, 3) == 0) problem.out_layout = pick<Layout>();
  problem.c = problem.groups * pick(1, 5);
  problem.k = problem.groups * pick(1, 5);
  problem.transposed = pick(0, 3) == 0;
  problem.axes.resize(static_cast<size_t>(pick(1, kMaxRank)));
  const bool symmetric = pick(0, 2) > 0;
  for (Axis& axis : problem.axes) {
    axis = {.input = pick(1, 7),
            .filter = pick(1, 3),
            .stride = pick(1, 3),
            .dilation = pick(1, 2),
            .pad_begin = pick(0, 2)};
    axis.pad_end = symmetric ? axis.pad_begin : pick(0, 2);
    if (problem.transposed) axis.output_pad = pick(0, axis.stride - 1);
    const auto fits = [&] {
      return problem.transposed ? problem.output(axis) > 0 : axis.span() <= axis.input + axis.pad_begin + axis.pad_end;
    };
    while (!fits()) ++axis.input;
  }
  return problem;
}

}  // namespace convrig
