#pragma once

#include "backends/native/families/matrix/tile.h"
#include "backends/native/plans/window.h"

// What the tilings of the two tensor-core templates share.
namespace convrig::native {

/// A layer as the tensor cores take it: narrow groups merged, a stem unfolded, and a 1x1 filter's pixels in one row.
struct MatrixLayer {
  explicit MatrixLayer(const Layer& described);

  /// The room for one tap's channels among partial sums: whole sectors, unless that would be mostly gaps.
  int summed_channels() const { return merged > 1 || layer.is_stem() ? layer.c / layer.groups : round_up(x_lanes, 8); }
  void define_filter(Constants& constants) const;

  const Layer& layer;
  int merged = 1, groups = 1;
  bool unfolded = false, flat = false;
  int images = 1;
  Extent rows, cols;
  View x, y;
  int x_lanes = 1, y_lanes = 1;  ///< Of one merged group.
};

/// The positions that a block takes at a time, and how they cover the result.
struct Walk {
  const MatrixLayer& matrix;
  const Window& rows;
  const Window& cols;
  Box tile;
  Box tiles;  ///< How many, along each axis.

  /// The part of the source that a tile's windows read.
  Tile source(int slices, int slice_lanes) const;
  void define(Constants& constants, int tiles_per_block) const;
};

/// Walks with tiles of a few sizes and shapes.
std::vector<Walk> walks_over(const MatrixLayer& matrix, const Window& rows, const Window& cols);

/// The distinct multiples of 8 that cut `lanes` evenly into parts of at most each size.
std::vector<int> cuts_of(int lanes, std::initializer_list<int> sizes);

/// How many buffers a pipeline of `steps` steps may usefully load ahead into, plus one.
std::vector<int> stages_for(int steps, bool copies);

}  // namespace convrig::native
