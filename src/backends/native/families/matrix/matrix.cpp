#include "backends/native/families/matrix/matrix.h"

#include <algorithm>
#include <set>

namespace convrig::native {
namespace {

constexpr int kMostUnfoldedLanes = 128;

bool is_identity(const Extent& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.pad == 0 && axis.input == axis.output;
}

std::set<std::array<int, 3>> tile_shapes(const Box& all, bool flat) {
  std::set<std::array<int, 3>> shapes;
  if (flat) {
    for (const int cols : {32, 48, 64, 96, 128, 192, 256, 384})
      shapes.insert({1, 1, std::min(cols, round_up(all.cols, 16))});
    return shapes;
  }
  for (const int widest : {8, 16, 32, 64, 128, 256}) {
    const int cols = std::min(round_up(evened(all.cols, widest), vector_for(8, {all.cols})), all.cols);
    for (const int positions : {16, 32, 64, 128, 224, 256, 448, 512}) {
      if (positions < cols) continue;
      const int rows = evened(all.rows, positions / cols);
      const bool whole = rows == all.rows && cols == all.cols;
      shapes.insert({whole ? evened(all.images, positions / (rows * cols)) : 1, rows, cols});
    }
  }
  return shapes;
}

}  // namespace

MatrixLayer::MatrixLayer(const Layer& described)
    : layer(described), images(layer.n), rows(layer.rows), cols(layer.cols) {
  const int inputs = layer.c / layer.groups;
  const int outputs = layer.k / layer.groups;
  merged = std::clamp(8 / std::max(inputs, outputs), 1, layer.groups);
  groups = divide_up(layer.groups, merged);
  x_lanes = merged * inputs;
  y_lanes = merged * outputs;
  x = View::of(layer.n, layer.c, rows.input, cols.input, x_lanes, layer.x_planar);
  y = View::of(layer.n, layer.k, rows.output, cols.output, y_lanes, layer.y_planar);

  unfolded = layer.is_stem() && !layer.backward() && cols.taps > 1 && cols.taps * inputs <= kMostUnfoldedLanes;
  if (unfolded) {
    x_lanes = cols.taps * inputs;
    cols.taps = cols.dilation = 1;
  }
  flat = is_identity(layer.rows) && is_identity(layer.cols);
  if (flat) {
    x = x.flattened();
    y = y.flattened();
    images = 1;
    rows = {};
    cols = {.input = x.width, .output = x.width};
  }
}

void MatrixLayer::define_filter(Constants& constants) const {
  const int inputs = layer.c / layer.groups;
  constants.open("Filter", "The filter as it is stored. kOutputs and kInputs are one group's channels.")
      .numbers(
          {{"kGroups", layer.groups}, {"kMerged", merged}, {"kOutputs", layer.k / layer.groups}, {"kInputs", inputs}})
      .numbers({{"kRows", layer.rows.taps},
                {"kCols", layer.cols.taps},
                {"kColDilation", layer.cols.dilation},
                {"kSummed", summed_channels()}})
      .flags({{"kPlanar", layer.w_planar}})
      .close();
}

Tile Walk::source(int slices, int slice_lanes) const {
  Tile source{.view = matrix.layer.backward() ? matrix.y : matrix.x,
              .box = {tile.images, rows.span(tile.rows), cols.span(tile.cols)},
              .slices = slices,
              .slice_lanes = slice_lanes,
              .row_spacing = rows.spacing,
              .col_spacing = cols.spacing,
              .col_step = cols.step / cols.spacing};
  if (matrix.flat && source.view.planar() && source.pixel_vector() > 1) {
    source.lay_out_by_lane();
    return source;
  }
  source.lay_out_by_cell();
  if (matrix.unfolded) {
    source.form = Tile::Form::unfolded;
    source.unfolded_lanes = matrix.x_lanes;
    const View& view = source.view;
    source.vector = matrix.layer.cols.dilation > 1 ? 1 : vector_for(2, {cols.step * view.col_stride, view.row_stride});
    source.lead = cols.origin * view.col_stride & (source.vector - 1);
  } else {
    source.choose_loader(cols.origin, tiles.cols > 1 ? tile.cols * cols.step : 0);
  }
  // Eight positions that run on into the next row should still meet all banks.
  for (int skew = 0; skew < 64 && tile.cols % 8 != 0; skew += 8) {
    if (((source.row_pitch + skew) * (rows.step / rows.spacing) - tile.cols * source.col_pitch) % 64 != 0) continue;
    source.row_pitch += skew;
    source.image_pitch = source.box.rows * source.row_pitch;
    source.size = source.box.images * source.image_pitch;
    break;
  }
  return source;
}

void Walk::define(Constants& constants, int tiles_per_block) const {
  rows.define(constants, "Rows");
  cols.define(constants, "Cols");
  matrix.define_filter(constants);
  constants.open("Walk", "A tile of positions, and how many there are. kWalkers blocks share them.")
      .numbers({{"kTileImages", tile.images}, {"kTileRows", tile.rows}, {"kTileCols", tile.cols}})
      .numbers({{"kTilesDeep", tiles.images},
                {"kTilesDown", tiles.rows},
                {"kTilesAcross", tiles.cols},
                {"kWalkers", divide_up(tiles.cells(), tiles_per_block)}})
      .close();
}

std::vector<Walk> walks_over(const MatrixLayer& matrix, const Window& rows, const Window& cols) {
  const Box all{matrix.images, divide_up(rows.result_size, rows.outputs), divide_up(cols.result_size, cols.outputs)};
  std::vector<Walk> walks;
  for (const auto& [images, height, width] : tile_shapes(all, matrix.flat)) {
    constexpr int kSmallestCellBytes = 16;
    if (int64_t{images} * rows.span(height) * cols.span(width) > kMostSharedBytes / kSmallestCellBytes) continue;
    walks.push_back({matrix,
                     rows,
                     cols,
                     {images, height, width},
                     {divide_up(all.images, images), divide_up(all.rows, height), divide_up(all.cols, width)}});
  }
  return walks;
}

std::vector<int> cuts_of(int lanes, std::initializer_list<int> sizes) {
  std::set<int> cuts;
  for (const int most : sizes) cuts.insert(round_up(evened(lanes, most), 8));
  return {cuts.begin(), cuts.end()};
}

std::vector<int> stages_for(int steps, bool copies) {
  if (steps == 1 || !copies) return {1};
  return steps == 2 ? std::vector{1, 3} : std::vector{1, 2, 3, 4};
}

}  // namespace convrig::native
