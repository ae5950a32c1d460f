#pragma once

#include "backends/native/families/packed/grid.h"
#include "backends/native/plans/tiling.h"

namespace convrig::native::packed {

/// How the source gets into a stage: packed by a first kernel, copied as it lies, or gathered through registers.
enum class Feed { packed, copied, gathered };

/// A block's share of the products, and the registers that it takes.
struct Warpgroups {
  int consumers = 1;
  int products = 1;  ///< Of 64 rows, for each consumer.
  int lanes = 8;     ///< A product's columns.
  int resident = 1;  ///< Blocks on a multiprocessor.
  bool wgmma = false;
  Feed feed = Feed::packed;
  int producers = 1;
  int registers = 0;  ///< That a consumer's thread needs.

  int rows() const { return 64 * consumers * products; }

  int threads() const { return 128 * (consumers + producers); }
  int fewest_producer_registers() const { return feed == Feed::gathered ? 72 : feed == Feed::copied ? 32 : 24; }
  /// To read one product's operands from shared memory.
  double wavefronts_per_product() const { return 16 + lanes / (wgmma ? 4.0 : 1.0 * products); }
  int launch_registers() const;
  /// What a consumer has once the producer is down to `producer` registers.
  int consumer_registers(int producer) const;
};

/// Visits the ways to spread the result's lanes and any rows over warpgroups. A thread needs `registers_per_product`
/// beside its sums.
void visit_warpgroups(const Grid& grid, int registers_per_product, const std::function<void(const Warpgroups&)>& visit);

/// What one stage holds of the source.
struct Chunk {
  /// The shifts of the outermost `banded_axes` are taken one at a time.
  Chunk(const Grid& grid, const Tiles& tiles, int chunk_planes, int banded_axes, Feed feed);

  int entries() const { return planes * shifts; }
  int cells() const { return planes * depth_shifts * lines * span; }

  int planes, banded, depth_shifts, row_shifts, shifts, bands;
  int lines, span, plane_pitch;
  int count;  ///< In the whole sum.
};

/// Tiles of several rows never cross a row's end, so any pitch costs them the same, and one is enough.
bool suits_tiles_of_rows(const Grid& grid, const Warpgroups& warpgroups);

/// The choices of `banded_axes` that differ.
std::vector<int> bandings_of(const Grid& grid);

/// How producers read the source, where they pack it themselves. packed_producer.cuh has the two ways.
struct Gather {
  Gather(const Grid& grid, const Tiles& tiles, const Chunk& chunk, int threads);

  int pixels = 1;  ///< Neighbouring positions in one load.
  int loads = 1;   ///< Of one item.
  int items = 0;   ///< Of one thread, for one stage.
  int batch = 1;   ///< Items at a time.
};

/// What the kernels of all directions have in common.
struct Pipeline {
  int lane_blocks() const { return divide_up(grid.result.lanes, warpgroups.lanes); }
  /// An odd pitch spreads the cells of one channel over the banks.
  int matrix_pitch() const { return warpgroups.lanes + (direct_matrix && grid.result.planar ? 1 : 0); }
  int stage_bytes() const { return 16 * (matrix_rows * matrix_pitch() + chunk.planes * chunk.plane_pitch); }
  /// The numbers of stages, up to `most`, that are worth a try beside `other_bytes`.
  std::vector<int> stage_counts(int other_bytes, int most) const;
  int padded_planes() const { return round_up(grid.planes(), chunk.planes); }
  /// Of a plane, with all that the last tile reads.
  int positions() const;
  int64_t plane_cells() const {
    return warpgroups.feed != Feed::packed ? 0 : int64_t{grid.layer.groups} * padded_planes() * positions();
  }
  int64_t plane_blocks() const;
  Gather gather() const { return {grid, tiles, chunk, 128 * warpgroups.producers}; }
  /// Adds what it takes to get the source of `fills` stages.
  void add_source(ResourceUse& use, double fills) const;
  /// All but the block's loop, which the caller adds. Nothing, if such a block cannot be built or launched.
  std::optional<ResourceUse> use(int other_bytes, int64_t matrix_cells, int64_t matrix_blocks) const;
  Choices choices(int share) const;
  /// Leaves the struct Packing open.
  void define(Constants& constants, const ResourceUse& use, int result_vector) const;

  const Grid& grid;
  const Warpgroups& warpgroups;
  const Tiles& tiles;
  const Chunk& chunk;
  int matrix_rows = 2;
  int stages = 2;
  bool direct_matrix = false;  ///< dy is copied as it lies.
};

/// The widest piece of a product's lanes, up to `most`, that is a multiple of 8 and divides them.
int piece_of(int lanes, int most);

}  // namespace convrig::native::packed
