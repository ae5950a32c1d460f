#include <algorithm>
#include <climits>
#include <utility>

#include "backends/native/families/packed/pipeline.h"
#include "backends/native/families/table.h"

namespace convrig::native {
namespace packed {
namespace {

constexpr int kEighthsPerThread = 4;

// The tensor cores cut off each sum where f32 would round it. In a longer run, that error would show even in f16.
constexpr int kMostSummedPositions = 16384;

int gradient_vector(const Grid& grid, const Tiles& tiles) {
  return vector_for(grid.result.planar ? grid.cell_lanes() : 1,
                    {grid.result.sizes[2], tiles.length > grid.cols.positions ? grid.cols.pitch : 0});
}

void visit_weight_splits(const Pipeline& pipeline, const Visit& visit) {
  const auto& [grid, warpgroups, tiles, chunk, matrix_rows, stages, direct_matrix] = pipeline;
  const int64_t matrices = int64_t{grid.layer.groups} * pipeline.lane_blocks();
  const int64_t rows = int64_t{tiles.count()} * matrix_rows;
  if (matrices * chunk.count > INT_MAX / 2 || rows > INT_MAX / 2) return;
  const int eighths = std::min(kEighthsPerThread, pipeline.lane_blocks() * warpgroups.lanes / 8);
  const int64_t matrix_blocks = int64_t{grid.layer.groups} * divide_up(static_cast<int>(rows), kPackingThreads / 8) *
                                divide_up(pipeline.lane_blocks() * warpgroups.lanes, 8 * eighths);
  // The sums leave through the ring's memory.
  const int piece = piece_of(warpgroups.lanes, 16);
  const int pitch = warpgroups.rows() + 4;
  const int beyond_ring = std::max(4 * piece * pitch - stages * pipeline.stage_bytes(), 0);
  const int64_t packed_cells = direct_matrix ? 0 : matrices * rows * warpgroups.lanes;
  const std::optional<ResourceUse> start = pipeline.use(beyond_ring, packed_cells, direct_matrix ? 0 : matrix_blocks);
  if (!start) return;

  const int vector = gradient_vector(grid, tiles);
  const int per_split = static_cast<int>(matrices * chunk.count);
  const double products = 0.5 * matrix_rows * warpgroups.consumers * warpgroups.products;
  const double copied = 16.0 * matrix_rows * warpgroups.lanes;
  const double sums = 1.0 * warpgroups.rows() * warpgroups.lanes;
  const int fewest_splits = divide_up(tiles.count(), kMostSummedPositions / tiles.size());
  int previous = 0;
  for (const int multiprocessors : {264, 132, 108}) {
    ResourceUse use = *start;
    use.partial_sums = partial_sums_of(grid.layer);
    const int in_one_wave = std::max(multiprocessors * warpgroups.resident / per_split, 1);
    use.splits = std::min(round_up(fewest_splits, in_one_wave), tiles.count());
    const bool too_many_sums = use.splits > 1 && int64_t{use.splits} * use.partial_sums > kMostPartialSums;
    if (std::exchange(previous, use.splits) == use.splits || too_many_sums) continue;
    const int share = divide_up(tiles.count(), use.splits);
    use.blocks = use.splits * per_split;
    use.multiplies = share * products * warpgroups.lanes / 2;
    use.wavefronts = share * (products * warpgroups.wavefronts_per_product() + copied / 128);
    use.bytes = share * copied + 4 * sums;
    pipeline.add_source(use, share);
    if (direct_matrix) {
      use.copies += share * copied / 64 / (grid.result.planar ? vector : 2) * (tiles.run < 64 ? 1.5 : 1);
      if (grid.result.planar && vector < 8) use.cached_lines += share * copied / 128;
    }
    // Packing dy takes longer without vectors.
    use.instructions = sums / 6 + 0.3 * static_cast<double>(packed_cells) * grid.cell_lanes() / vector / use.blocks / 8;
    use.round_trips = 6 + share * (stages > 2 ? 0.4 : 1);
    visit({pipeline.choices(use.splits), use, [&](Constants& constants) -> std::vector<std::string_view> {
             pipeline.define(constants, use, vector);
             constants.numbers({{"kEighths", eighths}})
                 .close()
                 .open("Staging", "The sums on their way out.")
                 .numbers({{"kLanes", piece}, {"kPitch", pitch}})
                 .close();
             return {"cells", "packed_grid", "packed_pipeline", "packed_producer", "packed_weight"};
           }});
  }
}

void visit_weight_stages(Pipeline pipeline, const Visit& visit) {
  constexpr int kMostWeightStages = 4;
  const Grid& grid = pipeline.grid;
  // tf32 must be rounded on its way.
  const bool can_copy =
      grid.layer.element_bytes() == 2 && (grid.result.planar ? gradient_vector(grid, pipeline.tiles) > 1
                                                             : grid.result.channels % 8 == 0 && !grid.layer.bias);
  for (const bool direct : {false, true}) {
    if (direct && !can_copy) break;
    pipeline.direct_matrix = direct;
    for (const int stages : pipeline.stage_counts(0, kMostWeightStages)) {
      pipeline.stages = stages;
      visit_weight_splits(pipeline, visit);
    }
  }
}

// The fewest planes that cut the source into as few chunks as a block's rows allow, if they need all those rows.
std::optional<int> planes_filling(const Grid& grid, const Warpgroups& warpgroups, int shifts) {
  const int most = warpgroups.rows() / grid.cell_lanes() / shifts;
  if (most == 0) return std::nullopt;
  const int planes = evened(grid.planes(), most);
  const bool needs_all = planes * grid.cell_lanes() * shifts > warpgroups.rows() - 64 * warpgroups.consumers;
  return needs_all ? std::optional(planes) : std::nullopt;
}

std::vector<Tiles> weight_tiles_of(const Grid& grid) {
  const int step = 2 * grid.cell_lanes();
  std::vector<Tiles> all;
  for (const int steps : {4, 8, 16, 32}) {
    all.emplace_back(grid, 1, steps * step);
    if (grid.rows.positions == 1) continue;
    for (const int most : {32, 64}) {
      const int run = round_up(evened(grid.cols.positions, most), step);
      const int rows = evened(grid.rows.positions, std::max(steps * step / run, 1));
      if (rows > 1 && (all.back().rows == 1 || all.back().run != run)) all.emplace_back(grid, rows, run);
    }
  }
  return all;
}

}  // namespace
}  // namespace packed

void packed_weight_tilings(const Layer& layer, const Visit& visit) {
  using namespace packed;
  constexpr int kRegistersPerProduct = 10;

  for (const Grid& grid : grids_of(layer)) {
    const std::vector<Tiles> all_tiles = weight_tiles_of(grid);
    visit_warpgroups(grid, kRegistersPerProduct, [&](const Warpgroups& warpgroups) {
      // Each channel of the bias needs a thread.
      if (layer.bias && warpgroups.lanes > 128 * warpgroups.consumers) return;
      for (const int banded : bandings_of(grid)) {
        const auto planes =
            planes_filling(grid, warpgroups, Chunk(grid, all_tiles[0], 1, banded, warpgroups.feed).shifts);
        if (!planes) continue;
        for (const Tiles& tiles : all_tiles) {
          if (tiles.rows > 1 && !suits_tiles_of_rows(grid, warpgroups)) continue;
          const Chunk chunk(grid, tiles, *planes, banded, warpgroups.feed);
          visit_weight_stages({grid, warpgroups, tiles, chunk, tiles.size() / grid.cell_lanes()}, visit);
        }
      }
    });
  }
}

}  // namespace convrig::native
