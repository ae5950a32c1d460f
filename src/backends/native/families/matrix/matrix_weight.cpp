#include <algorithm>

#include "backends/native/families/matrix/matrix.h"
#include "backends/native/families/table.h"

namespace convrig::native {
namespace {

constexpr int kMostWeightSums = 128;

Tile gradient_tile(const Walk& walk, int slices, int lanes) {
  Tile tile{.view = walk.matrix.y, .box = walk.tile, .slices = slices, .slice_lanes = lanes};
  const int spare = round_up(walk.tile.cells(), 16) - walk.tile.cells();
  if (tile.view.planar() && tile.pixel_vector() > 1) {
    tile.lay_out_by_lane(spare);
  } else {
    tile.lay_out_by_cell(spare);
    tile.choose_loader(0, walk.tile.cols);
  }
  return tile;
}

struct WeightBlock {
  const Walk& walk;
  const Tile& source;
  const Tile& gradient;
  int down, across, along;
  int tiles_per_block = 1, stages = 1;

  int octet_pairs() const { return divide_up(walk.rows.cells() * walk.cols.cells() * source.slice_lanes, 16); }
  int row_tiles() const { return divide_up(octet_pairs(), down); }
  int column_tiles() const { return gradient.slice_lanes / (8 * across); }
  int sums() const { return (row_tiles() + (walk.matrix.layer.bias ? 1 : 0)) * column_tiles() * 4; }
  int warps() const { return source.slices * down * across * along; }
  int group_blocks() const { return divide_up(walk.matrix.groups, source.slices); }
  int source_blocks() const { return divide_up(walk.matrix.x_lanes, source.slice_lanes); }
  int lane_blocks() const { return divide_up(walk.matrix.y_lanes, gradient.slice_lanes); }
  int channel_blocks() const { return group_blocks() * source_blocks() * lane_blocks(); }
  int buffers() const { return std::min(stages, tiles_per_block); }
  int splits() const { return divide_up(walk.tiles.cells(), tiles_per_block); }
  int partial_sums() const { return partial_sums_of(walk.matrix.layer, walk.matrix.summed_channels()); }

  ResourceUse use() const {
    const bool gathers = source.passes_through_registers() || gradient.passes_through_registers();
    const bool adds_up = along > 1;
    ResourceUse use{.blocks = channel_blocks() * splits(),
                    .threads = 32 * warps(),
                    .registers = 48 + sums() + row_tiles() + 4 * column_tiles() + (gathers ? 32 : 0),
                    .shared_bytes = std::max(2 * buffers() * (source.size + gradient.size),
                                             adds_up ? warps() * 32 * sums() * 4 : 0),
                    .splits = splits(),
                    .partial_sums = partial_sums(),
                    .summed_channels = walk.matrix.summed_channels()};
    source.add_moves(use, tiles_per_block);
    gradient.add_moves(use, tiles_per_block);
    const double rounds = 1.0 * tiles_per_block * warps() * divide_up(walk.tile.cells(), 16 * along);
    const int per_round = row_tiles() * column_tiles() + 2 * row_tiles() + column_tiles() + 10;
    use.multiplies = rounds * row_tiles() * column_tiles();
    use.wavefronts += rounds * (4 * row_tiles() + 2 * column_tiles()) + warps() * sums() * (adds_up ? 2 : 1);
    use.instructions += rounds * per_round + warps() * (60.0 * tiles_per_block + 15 * row_tiles() + 2 * sums() + 60);
    use.bytes += 4.0 * partial_sums() / channel_blocks();
    use.lines += 0.125 * partial_sums() / channel_blocks();
    use.instructions += 6.0 * warps() / along * sums();
    use.device_bytes = walk.matrix.layer.image_bytes();
    use.code = 4 * per_round + sums() + 300;
    const int waits = source.waits(use.threads) + gradient.waits(use.threads);
    use.round_trips = std::max(tiles_per_block * std::max(1.0 * waits, 1.0 / stages), 1.0);
    return use;
  }

  std::vector<std::string_view> define(Constants& constants) const {
    constants.flags({{"kFolded", false}})
        .numbers({{"kWarpsAlong", along}, {"kWarpsDown", down}, {"kWarpsAcross", across}})
        .numbers({{"kRowTiles", row_tiles()},
                  {"kColumnTiles", column_tiles()},
                  {"kStages", stages},
                  {"kBuffers", buffers()}})
        .numbers(
            {{"kGroupBlocks", group_blocks()}, {"kSourceBlocks", source_blocks()}, {"kLaneBlocks", lane_blocks()}});
    walk.define(constants, tiles_per_block);
    source.define(constants, "Source", "What a tile's windows read of x.", 0);
    gradient.define(constants, "Gradient", "A tile of y.", buffers() * source.size);
    return {"tile", "matrix_walk", "matrix_weight"};
  }
};

void visit_splits(WeightBlock block, const Visit& visit) {
  const Box& tile = block.walk.tile;
  const bool copies = !block.source.passes_through_registers() || !block.gradient.passes_through_registers();
  for (const int share : shares_of(block.walk.tiles.cells(), block.channel_blocks())) {
    block.tiles_per_block = share;
    if (int64_t{block.partial_sums()} * block.splits() > kMostPartialSums) continue;
    for (const int stages : stages_for(share, copies)) {
      block.stages = stages;
      visit({{{{'n', tile.images},
               {'h', tile.rows},
               {'w', tile.cols},
               {'g', block.source.slices},
               {'c', block.source.slice_lanes},
               {'k', block.gradient.slice_lanes},
               {'a', block.along},
               {'b', block.across},
               {'d', block.down},
               {'r', share},
               {'s', stages}}},
             block.use(),
             [&block](Constants& constants) { return block.define(constants); }});
    }
  }
}

void visit_weight_warps(const Walk& walk, const Tile& source, int lanes, const Visit& visit) {
  for (int across = 1; across <= std::min(lanes / 8, 4); across *= 2) {
    const Tile gradient = gradient_tile(walk, source.slices, round_up(lanes, 8 * across));
    if (2 * (source.size + gradient.size) > kMostSharedBytes) continue;
    for (const int down : {1, 2, 3, 4, 6, 8}) {
      for (int along = 1; along <= std::min(divide_up(walk.tile.cells(), 16), 8); along *= 2) {
        const WeightBlock block{walk, source, gradient, down, across, along};
        const bool no_warp_idles = down == divide_up(block.octet_pairs(), block.row_tiles());
        if (no_warp_idles && block.warps() <= 16 && block.sums() <= kMostWeightSums) visit_splits(block, visit);
      }
    }
  }
}

}  // namespace

void matrix_weight_tilings(const Layer& layer, const Visit& visit) {
  const MatrixLayer matrix(layer);
  const Window rows(matrix.rows, false, 1);
  const Window cols(matrix.cols, false, 1);
  const auto x_cuts = matrix.unfolded     ? std::vector{round_up(matrix.x_lanes, 8)}
                      : layer.taps() == 1 ? cuts_of(matrix.x_lanes, {32, 64, 128})
                                          : cuts_of(matrix.x_lanes, {8, 16, 32, 64});
  const auto y_cuts = cuts_of(matrix.y_lanes, {32, 64, 128});
  for (const Walk& walk : walks_over(matrix, rows, cols)) {
    for (int slices = 1; slices <= std::min(matrix.groups, 8); slices *= 2) {
      for (const int x_lanes : x_cuts) {
        const Tile source = walk.source(slices, x_lanes);
        for (const int y_lanes : y_cuts) visit_weight_warps(walk, source, y_lanes, visit);
      }
    }
  }
}

}  // namespace convrig::native
