#pragma once

#include <vector>

#include "backends/native/plans/constants.h"

namespace convrig::native {

/// Along one axis: the source pixels that a position needs for its `outputs` neighbouring results. They are
/// position * step + origin + offset * spacing, for each offset. The source is y in a backward pass, and otherwise x.
struct Window {
  /// Backward, `results` must be a multiple of the stride, so that all positions are alike.
  Window(const Extent& axis, bool backward, int results);

  int cells() const { return static_cast<int>(offsets.size()); }
  /// How many cells, `spacing` apart, a run of positions spans.
  int span(int positions) const { return (positions - 1) * (step / spacing) + offsets.back() + 1; }
  void define(Constants& constants, std::string_view name) const;

  Extent extent;
  int outputs, step, origin = 0, spacing = 1;
  std::vector<int> offsets;
  int products = 0;  ///< Pairs of a result and a tap.
  int source_size, result_size;
};

}  // namespace convrig::native
