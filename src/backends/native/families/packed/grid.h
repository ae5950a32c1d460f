#pragma once

#include <array>
#include <optional>
#include <vector>

#include "backends/native/plans/constants.h"

namespace convrig::native::packed {

/// One axis of a convolution, restated with stride 1. Position p holds the source pixels
/// p * source_step + source_origin + phase * phase_gap, and makes the result pixels
/// p * result_phases + result_origin + phase, from the positions p + shift * shift_gap.
struct GridAxis {
  /// An `unfolded` axis has all its taps among the phases, and a single shift.
  GridAxis(const Extent& axis, bool backward, bool unfolded);

  int reach() const { return (shifts - 1) * shift_gap; }

  Extent extent;
  int source_step = 1, source_origin = 0, source_phases = 1, phase_gap = 1;
  int result_origin = 0, result_phases = 1;
  int shifts = 1, shift_gap = 1;
  int positions = 1;  ///< That have results.
  int pitch = 1;      ///< Those, and the border that follows.
};

/// The source or the result: x and y, or dy and dx.
struct Side {
  int channels = 1;  ///< Of one group.
  bool planar = false;
  std::array<int, 3> sizes{};
  int lanes = 1;
};

/// A layer as a flat grid of positions. packed_grid.cuh explains the terms.
struct Grid {
  /// Unfolds the innermost `unfolded_axes`, and rounds the pitch of rows up to `alignment`. There is no grid if it
  /// would have more positions than an int can count.
  static std::optional<Grid> of(const Layer& given, int unfolded_axes, int alignment);

  int cell_lanes() const { return 16 / layer.element_bytes(); }
  /// How many neighbouring lanes of the source are neighbours in memory, and aligned.
  int source_vector() const;
  int planes() const { return divide_up(source.lanes, cell_lanes()); }
  int slice_pitch() const { return rows.pitch * cols.pitch; }
  int image_pitch() const { return depth.pitch * slice_pitch(); }
  void define(Constants& constants) const;
  /// Opens the struct Source or Result, and leaves it open.
  void open_side(Constants& constants, bool is_source) const;

  Layer layer;
  GridAxis depth, rows, cols;
  Side source, result;
  int unfolded_axes = 0, alignment = 1;
};

/// How positions are dealt out: `rows` runs of `run` positions, one under the other.
struct Tiles {
  Tiles(const Grid& grid, int tile_rows, int tile_run);

  int count() const { return across * down * deep * images; }
  int size() const { return rows * run; }

  int rows, run;
  int length = 1;  ///< Of the line that runs are cut from: a row, a slice, an image or the batch.
  int across = 1, down = 1, deep = 1, images = 1;
};

/// The grids that are worth a try.
std::vector<Grid> grids_of(const Layer& layer);

}  // namespace convrig::native::packed
