#include <algorithm>
#include <climits>
#include <utility>

#include "backends/native/families/packed/pipeline.h"
#include "backends/native/families/table.h"

namespace convrig::native {
namespace packed {
namespace {

// How a product's results leave. packed_data.cuh explains it.
struct Staging {
  Staging(const Grid& grid, const Warpgroups& warpgroups, const Tiles& tiles) : lanes(piece_of(warpgroups.lanes, 32)) {
    const GridAxis& cols = grid.cols;
    const int cell = grid.cell_lanes();
    if (grid.result.planar) {
      const bool crosses_rows = tiles.length > cols.positions;
      vector = vector_for(
          cell, {grid.result.sizes[2], cols.result_origin, crosses_rows ? cols.pitch * cols.result_phases : 0});
      if (8 % cols.result_phases == 0 && cols.result_phases <= 2 * vector) phases = cols.result_phases;
      if (phases != cols.result_phases) vector = 1;
    } else {
      vector = vector_for(cell, {grid.result.channels});
    }
    // An odd number of cells spreads a warp's writes over the banks.
    pitch = ((grid.result.planar ? 64 * phases : lanes) / cell | 1) * cell;
    elements = pitch * (grid.result.planar ? lanes / phases : 64);
  }

  int lanes, vector = 1, phases = 1, pitch, elements;
};

void visit_data_shares(const Pipeline& pipeline, const Staging& staging, int staging_bytes, const Visit& visit) {
  const auto& [grid, warpgroups, tiles, chunk, matrix_rows, stages, direct_matrix] = pipeline;
  const int64_t matrices = int64_t{grid.layer.groups} * pipeline.lane_blocks();
  if (matrices * tiles.count() > INT_MAX / 2) return;
  const int items = static_cast<int>(matrices * tiles.count());
  const int64_t matrix_cells = matrices * chunk.count * matrix_rows * warpgroups.lanes;
  const std::optional<ResourceUse> start =
      pipeline.use(staging_bytes, matrix_cells, (matrix_cells + kPackingThreads - 1) / kPackingThreads);
  if (!start) return;

  const double products = 0.5 * chunk.count * matrix_rows * warpgroups.consumers * warpgroups.products;
  const double results = 1.0 * tiles.size() * warpgroups.lanes;
  const double result_bytes = results * grid.layer.element_bytes();
  int previous = 0;
  for (const int multiprocessors : {132, 108}) {
    const int share = divide_up(items, multiprocessors * warpgroups.resident);
    if (std::exchange(previous, share) == share) continue;
    ResourceUse use = *start;
    use.blocks = divide_up(items, share);
    const bool matrices_stay =
        grid.layer.groups == 1 && use.blocks % pipeline.lane_blocks() == 0 && stages % chunk.count == 0;
    const double copied = matrices_stay ? 0 : 16.0 * chunk.count * matrix_rows * warpgroups.lanes;
    use.multiplies = share * products * warpgroups.lanes / 2;
    use.wavefronts =
        share * (products * warpgroups.wavefronts_per_product() + (copied + 2 * result_bytes) / 128 + results / 32);
    use.bytes = share * (copied + 2 * result_bytes);
    pipeline.add_source(use, 1.0 * share * chunk.count);
    use.instructions = share * results / 128 * (2 + 8.0 / staging.vector) * (0.5 + 1.0 / warpgroups.consumers);
    use.round_trips = 4 + share * (1 + chunk.count * (stages > 2 ? 0.1 : 0.7));
    visit({pipeline.choices(share), use, [&](Constants& constants) -> std::vector<std::string_view> {
             pipeline.define(constants, use, staging.vector);
             constants.close()
                 .open("Staging", "One of a consumer's two buffers for results.")
                 .numbers({{"kLanes", staging.lanes},
                           {"kPhases", staging.phases},
                           {"kPitch", staging.pitch},
                           {"kElements", staging.elements}})
                 .close();
             return {"cells", "packed_grid", "packed_pipeline", "packed_producer", "packed_data"};
           }});
  }
}

void visit_data_chunks(const Grid& grid, const Warpgroups& warpgroups, const Tiles& tiles, const Visit& visit) {
  // Enough products for a stage to be worth its barriers, and few enough to unroll.
  constexpr int kMostHalfProducts = 320;
  constexpr int kMostStages = 8;
  const Staging staging(grid, warpgroups, tiles);
  const int staging_bytes = 2 * warpgroups.consumers * staging.elements * grid.layer.element_bytes();
  for (const int banded : bandings_of(grid)) {
    for (const int planes : {1, 2, 4, 6, 8, 12, 16}) {
      if (planes == 1 ? grid.planes() > 3 : round_up(grid.planes(), planes) > 1.1 * round_up(grid.planes(), 2))
        continue;
      const Chunk chunk(grid, tiles, planes, banded, warpgroups.feed);
      if (int64_t{planes} * chunk.shifts * warpgroups.products > kMostHalfProducts) continue;
      Pipeline pipeline{grid, warpgroups, tiles, chunk, round_up(chunk.entries(), 2)};
      int previous = 0;
      for (int stages : pipeline.stage_counts(staging_bytes, kMostStages)) {
        // Then each stage keeps its filter.
        if (stages > std::max(chunk.count, 3)) stages -= stages % chunk.count;
        if (std::exchange(previous, stages) == stages) continue;
        pipeline.stages = stages;
        visit_data_shares(pipeline, staging, staging_bytes, visit);
      }
    }
  }
}

}  // namespace
}  // namespace packed

void packed_data_tilings(const Layer& layer, const Visit& visit) {
  using namespace packed;
  for (const Grid& grid : grids_of(layer)) {
    visit_warpgroups(grid, 0, [&](const Warpgroups& warpgroups) {
      const int runs = warpgroups.rows() / 64;
      visit_data_chunks(grid, warpgroups, Tiles(grid, 1, warpgroups.rows()), visit);
      // Several rows share a halo, if runs fill most of a row.
      for (const int run : {64, 128}) {
        const bool fills_rows = round_up(grid.cols.positions, run) < 1.25 * grid.cols.positions;
        if (suits_tiles_of_rows(grid, warpgroups) && grid.rows.shifts > 1 && fills_rows && runs > run / 64 &&
            runs % (run / 64) == 0)
          visit_data_chunks(grid, warpgroups, Tiles(grid, warpgroups.rows() / run, run), visit);
      }
    });
  }
}

}  // namespace convrig::native
