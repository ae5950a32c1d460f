#pragma once

#include "backends/native/plans/tiling.h"

namespace convrig::native {

/// A tensor as the tensor-core kernels address it.
struct View {
  /// Dense, in NCHW if `planar` and otherwise in NHWC.
  static View of(int images, int channels, int height, int width, int group_width, bool planar);
  /// The same with all its pixels in one row.
  View flattened() const;

  int images, height, width, channels, group_width;
  int image_stride, row_stride, col_stride, channel_stride;
  int plane = 0;  ///< The pixels of an image, in a flattened NCHW tensor.

  bool planar() const { return channel_stride != 1; }
};

struct Box {
  int images = 1, rows = 1, cols = 1;

  int cells() const { return images * rows * cols; }
};

/// A box of a tensor in shared memory, as tile.cuh describes it.
struct Tile {
  enum class Form { copied, planar, gathered, unfolded };

  View view;
  Box box;
  int slices = 1, slice_lanes = 8;
  int row_spacing = 1, col_spacing = 1, col_step = 1;

  Form form = Form::copied;
  int vector = 1, lead = 0;
  int image_pitch = 0, row_pitch = 0, col_pitch = 0, lane_pitch = 1, size = 0;
  int unfolded_lanes = 0;

  int lanes() const { return slices * slice_lanes; }
  bool passes_through_registers() const { return form == Form::gathered || form == Form::unfolded; }
  /// The longest vector of neighbouring channels, or of neighbouring pixels, that stays aligned throughout.
  int channel_vector() const;
  int pixel_vector() const;

  /// Lanes side by side, with room for `spare_cells` more. Eight neighbouring cells meet all banks.
  void lay_out_by_cell(int spare_cells = 0);
  /// Cells side by side. Eight neighbouring lanes meet all banks.
  void lay_out_by_lane(int spare_cells = 0);
  /// By cell, copied where the channels allow it and otherwise gathered. Tiles start at columns
  /// `first_col` + a multiple of `cols_between`.
  void choose_loader(int first_col, int cols_between);

  /// Adds the cost of moving the tile `times` times, between the tensor and shared memory.
  void add_moves(ResourceUse& use, double times, bool is_loaded = true) const;
  /// How often a gather waits for its loads.
  int waits(int threads) const;
  void define(Constants& constants, std::string_view name, std::string_view comment, int at) const;
};

/// The least odd multiple of 8 that is at least `elements`: as a pitch, it takes 8 rows of 16 bytes through all banks.
constexpr int bank_pitch(int elements) { return (divide_up(elements, 8) | 1) * 8; }

}  // namespace convrig::native
