#include <algorithm>

#include "backends/native/families/matrix/matrix.h"
#include "backends/native/families/table.h"

namespace convrig::native {
namespace {

constexpr int kMostDataSums = 128;
// The window is unrolled, so this bounds the time to compile.
constexpr int kMostUnrolledMultiplies = 1600;

// Backward, a stem's few channels of several pixels lie side by side in the result's lanes.
bool is_folded(const Layer& layer) { return layer.is_stem() && layer.backward(); }

int result_lanes_of(const Walk& walk) {
  const MatrixLayer& matrix = walk.matrix;
  if (is_folded(matrix.layer)) return walk.rows.outputs * walk.cols.outputs * matrix.x_lanes;
  return matrix.layer.backward() ? matrix.x_lanes : matrix.y_lanes;
}

// What a block holds in shared memory, however its warps share the work.
struct DataTiles {
  DataTiles(const Walk& over, int slices, int chunk, int result_lanes)
      : walk(over), lanes(result_lanes), source(walk.source(slices, chunk)), weights(weights_tile()) {
    const View& view = layer.backward() ? matrix.x : matrix.y;
    const Box box{walk.tile.images, walk.tile.rows * walk.rows.outputs, walk.tile.cols * walk.cols.outputs};
    result = {.view = view, .box = box, .slices = slices, .slice_lanes = folded ? view.channels : lanes};
    if (view.planar()) {
      result.lay_out_by_lane();
    } else if (folded || (matrix.groups == 1 && lane_blocks == 1 && view.channels % 8 != 0)) {
      lay_out_result_in_rows();
      return;
    } else {
      result.lay_out_by_cell();
      result.vector = result.channel_vector();
    }
    stored = result;
  }

  const Walk& walk;
  const MatrixLayer& matrix = walk.matrix;
  const Layer& layer = matrix.layer;
  bool folded = is_folded(layer);
  int lanes;
  int lane_blocks = divide_up(result_lanes_of(walk), lanes);
  Tile source, weights, result, stored;
  int chunks = divide_up(layer.backward() ? matrix.y_lanes : matrix.x_lanes, source.slice_lanes);
  int group_blocks = divide_up(matrix.groups, source.slices);

  bool rearranges_filter() const { return matrix.merged > 1 || matrix.unfolded || folded; }

 private:
  Tile weights_tile() const {
    const int taps = folded ? walk.rows.cells() * walk.cols.cells() : matrix.rows.taps * matrix.cols.taps;
    const int chunk = source.slice_lanes;
    Tile tile{.view = View::of(1, layer.c / layer.groups, 1, layer.taps(), layer.c / layer.groups, layer.w_planar),
              .box = {source.slices, layer.backward() ? chunk : lanes, taps},
              .slice_lanes = layer.backward() ? lanes : chunk};
    tile.view.images = layer.groups;
    tile.view.height = layer.k / layer.groups;
    tile.view.row_stride = tile.view.image_stride;
    tile.view.image_stride *= tile.view.height;
    tile.choose_loader(0, 1);
    if (rearranges_filter()) {
      tile.form = Tile::Form::gathered;
      tile.vector = 1;
    }
    tile.col_pitch = tile.slice_lanes;
    tile.row_pitch = bank_pitch(taps * tile.col_pitch);
    tile.image_pitch = tile.box.rows * tile.row_pitch;
    tile.size = tile.box.images * tile.image_pitch;
    return tile;
  }

  // With no gaps between pixels, a row of them is stored as one long channel, in longer vectors than a pixel allows.
  void lay_out_result_in_rows() {
    const View& view = result.view;
    stored = {.view = View::of(view.images, 1, view.height, view.width * view.channels, 1, false),
              .box = {result.box.images, result.box.rows, result.box.cols * view.channels},
              .slice_lanes = 1};
    stored.lay_out_by_lane();
    result.slice_lanes = result.col_pitch = view.channels;
    result.row_pitch = stored.row_pitch;
    result.image_pitch = stored.image_pitch;
    result.size = stored.size;
  }
};

struct DataBlock {
  const DataTiles& tiles;
  int along, across;
  int tiles_per_block = 1, stages = 1;

  int warps() const { return along * across * tiles.source.slices; }
  int row_tiles() const { return divide_up(tiles.walk.tile.cells(), 16 * along); }
  int column_tiles() const { return tiles.lanes / (8 * across); }
  int cells() const { return tiles.walk.rows.cells() * tiles.walk.cols.cells(); }
  int products() const { return tiles.folded ? cells() : tiles.walk.rows.products * tiles.walk.cols.products; }
  int sums() const {
    return (tiles.folded ? 1 : tiles.walk.rows.outputs * tiles.walk.cols.outputs) * row_tiles() * column_tiles() * 4;
  }
  double multiplies() const {
    return 1.0 * products() * row_tiles() * column_tiles() * divide_up(tiles.source.slice_lanes, 16);
  }
  int steps() const { return tiles_per_block * tiles.chunks; }
  int buffers() const { return std::min(stages, steps()); }
  int weights_at() const { return buffers() * tiles.source.size; }
  int operands_end() const { return weights_at() + (tiles.chunks > 1 ? buffers() : 1) * tiles.weights.size; }
  // A block with one tile has no more use for its operands by then.
  int result_at() const { return tiles_per_block == 1 ? 0 : operands_end(); }

  int biases_at() const { return round_up(std::max(operands_end(), result_at() + tiles.result.size), 8); }

  ResourceUse use() const {
    const bool gathers =
        tiles.source.passes_through_registers() || (tiles.weights.passes_through_registers() && tiles.chunks > 1);
    ResourceUse use{
        .blocks = tiles.lane_blocks * tiles.group_blocks * divide_up(tiles.walk.tiles.cells(), tiles_per_block),
        .threads = 32 * warps(),
        .registers = (steps() > 1 ? 64 : 44) +
                     std::max(sums() + 6 * row_tiles(), gathers ? 28 + (tiles.chunks > 1 ? sums() : 0) : 0),
        .shared_bytes = 2 * biases_at() + (tiles.layer.bias ? 4 * tiles.source.slices * tiles.lanes : 0)};
    const int weight_loads = tiles.chunks > 1 ? steps() : 1;
    tiles.source.add_moves(use, steps());
    tiles.weights.add_moves(use, weight_loads);
    if (tiles.rearranges_filter()) use.instructions += 0.5 * weight_loads * tiles.weights.size;
    tiles.stored.add_moves(use, tiles_per_block, false);

    const double sixteens = tiles.source.slice_lanes / 16.0;
    const int source_loads = cells() * row_tiles();
    const int weight_reads = products() * column_tiles();
    const double puts = sums() * (tiles.result.lane_pitch == 1 && !tiles.folded ? 0.5 : 1.0);
    const double per_step = multiplies() + (source_loads + weight_reads) * divide_up(tiles.source.slice_lanes, 16) + 60;
    const double per_tile = 1.5 * sums() + puts + 16 * row_tiles() + 40;
    use.multiplies = 1.0 * steps() * warps() * products() * row_tiles() * column_tiles() * sixteens;
    use.wavefronts += warps() * (steps() * sixteens * (4 * source_loads + 2 * weight_reads) + tiles_per_block * puts);
    use.instructions += warps() * (steps() * per_step + tiles_per_block * per_tile + 12 * row_tiles() + 40);
    use.device_bytes = tiles.layer.image_bytes();
    use.code = per_step + per_tile + 300;
    const int waits = tiles.source.waits(use.threads);
    use.round_trips = steps() * std::max(1.0 * waits, 1.0 / stages) + weight_loads * tiles.weights.waits(use.threads);
    use.round_trips = std::max(use.round_trips, 1.0);
    return use;
  }

  std::vector<std::string_view> define(Constants& constants) const {
    constants.flags({{"kFolded", tiles.folded}})
        .numbers({{"kWarpsAlong", along},
                  {"kWarpsAcross", across},
                  {"kRowTiles", row_tiles()},
                  {"kColumnTiles", column_tiles()}})
        .numbers({{"kGroupBlocks", tiles.group_blocks},
                  {"kLaneBlocks", tiles.lane_blocks},
                  {"kChunks", tiles.chunks},
                  {"kStages", stages},
                  {"kBiasesAt", biases_at()}});
    tiles.walk.define(constants, tiles_per_block);
    tiles.source.define(constants, "Source", "What a tile's windows read.", 0);
    tiles.weights.define(constants, "Weights", "The block's part of the filter.", weights_at());
    tiles.result.define(constants, "Result", "A tile's results, as the warps put them.", result_at());
    tiles.stored.define(constants, "Stored", "The same, as they are copied out.", result_at());
    return {"tile", "matrix_walk", "matrix_data"};
  }
};

void visit_pipelines(DataBlock block, const Visit& visit) {
  const DataTiles& tiles = block.tiles;
  const Walk& walk = tiles.walk;
  for (const int share : shares_of(walk.tiles.cells(), tiles.lane_blocks * tiles.group_blocks)) {
    block.tiles_per_block = share;
    for (const int stages : stages_for(block.steps(), !tiles.source.passes_through_registers())) {
      block.stages = stages;
      visit({{{{'n', walk.tile.images},
               {'h', walk.tile.rows},
               {'w', walk.tile.cols},
               {'y', walk.rows.outputs},
               {'x', walk.cols.outputs},
               {'g', tiles.source.slices},
               {'c', tiles.source.slice_lanes},
               {'k', tiles.lanes},
               {'a', block.along},
               {'b', block.across},
               {'r', share},
               {'s', stages}}},
             block.use(),
             [&block](Constants& constants) { return block.define(constants); }});
    }
  }
}

void visit_warps(const Walk& walk, int slices, int chunk, int lanes, const Visit& visit) {
  for (int across = 1; across <= std::min(lanes / 8, 8); across *= 2) {
    const DataTiles tiles(walk, slices, chunk, round_up(lanes, 8 * across));
    if (2 * (tiles.source.size + tiles.weights.size) > kMostSharedBytes) continue;
    const int sixteens = divide_up(walk.tile.cells(), 16);
    for (int along = 1; along <= std::min(sixteens, 8); ++along) {
      const DataBlock block{tiles, along, across};
      const bool no_warp_idles = along == divide_up(sixteens, block.row_tiles());
      if (no_warp_idles && block.warps() <= 16 && block.row_tiles() <= 8 && block.sums() <= kMostDataSums &&
          block.multiplies() <= kMostUnrolledMultiplies) {
        visit_pipelines(block, visit);
      }
    }
  }
}

void visit_data_tiles(const Walk& walk, const Visit& visit) {
  const MatrixLayer& matrix = walk.matrix;
  const int all = result_lanes_of(walk);
  const int source_lanes = matrix.layer.backward() ? matrix.y_lanes : matrix.x_lanes;
  const auto chunks =
      matrix.unfolded ? std::vector{round_up(source_lanes, 8)} : cuts_of(source_lanes, {8, 16, 32, 64, 128});
  for (const int lanes :
       is_folded(matrix.layer) ? std::vector{round_up(all, 8)} : cuts_of(all, {8, 32, 64, 128, 256})) {
    for (const int chunk : chunks) {
      for (int slices = 1; slices <= std::min(matrix.groups, 8); slices *= 2)
        visit_warps(walk, slices, chunk, lanes, visit);
    }
  }
}

}  // namespace

void matrix_data_tilings(const Layer& layer, const Visit& visit) {
  const MatrixLayer matrix(layer);
  const auto least = [&](const Extent& axis) { return layer.backward() ? axis.stride : 1; };
  constexpr int kMostPixelsPerPosition = 256;
  constexpr int kMostWindowCells = 256;
  // Pixels that share most of their windows are cheaper made together.
  const auto most_together = [](const Extent& axis) { return axis.taps > axis.stride && axis.dilation == 1 ? 2 : 1; };
  for (int down = 1; down <= most_together(matrix.rows); ++down) {
    for (int across = 1; across <= (is_folded(layer) ? most_together(matrix.cols) : 1); ++across) {
      if (down * least(matrix.rows) * across * least(matrix.cols) > kMostPixelsPerPosition) continue;
      const Window rows(matrix.rows, layer.backward(), down * least(matrix.rows));
      const Window cols(matrix.cols, layer.backward(), across * least(matrix.cols));
      if (rows.cells() * cols.cells() > kMostWindowCells) continue;
      for (const Walk& walk : walks_over(matrix, rows, cols)) visit_data_tiles(walk, visit);
    }
  }
}

}  // namespace convrig::native
