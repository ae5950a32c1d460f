#include "backends/native/families/packed/pipeline.h"

#include <algorithm>
#include <climits>
#include <utility>

namespace convrig::native::packed {
namespace {

constexpr int kBarrierBytes = 128;

constexpr int kPlanesPerThread = 4;
constexpr int kMostGatheredItems = 24;

// Consumers, resident blocks and producers.
using Shapes = std::vector<std::array<int, 3>>;
const Shapes& shapes_for(Feed feed) {
  static const Shapes kCopying{{1, 2, 1}, {1, 3, 1}, {2, 1, 1}, {2, 2, 1}, {3, 1, 1}, {4, 1, 1}};
  static const Shapes kGathering{{1, 2, 1}, {1, 3, 1}, {1, 2, 2}, {2, 1, 1},
                                 {2, 1, 2}, {2, 1, 4}, {3, 1, 1}, {3, 1, 3}};
  return feed == Feed::gathered ? kGathering : kCopying;
}

void visit_products(Warpgroups warpgroups, int registers_per_product,
                    const std::function<void(const Warpgroups&)>& visit) {
  // The compiler wants room for one product even before registers are moved.
  if (warpgroups.lanes / 2 + 32 > warpgroups.launch_registers()) return;
  for (const bool wgmma : {true, false}) {
    warpgroups.wgmma = wgmma;
    const int available =
        wgmma ? warpgroups.consumer_registers(warpgroups.fewest_producer_registers()) : warpgroups.launch_registers();
    for (const int products : {1, 2, 3, 4, 5, 6, 8}) {
      warpgroups.products = products;
      warpgroups.registers = products * (warpgroups.lanes / 2 + (wgmma ? registers_per_product : 6)) + 30;
      if (warpgroups.registers <= available) visit(warpgroups);
    }
  }
}

// wgmma names each of its sums, so its text depends on their number.
void define_product(Constants& constants, const Layer& layer, int lanes, bool transposed_matrix) {
  const int sums = lanes / 2;
  const auto operand = [](int index) { return "%" + std::to_string(index); };
  std::string names;
  std::string operands;
  for (int i = 0; i < sums; ++i) {
    const std::string comma = i == 0 ? "" : ", ";
    names += comma + operand(i);
    operands += comma + (i % 8 == 0 ? "\\\n  " : "") + "\"+f\"(sums[" + std::to_string(i / 4) + "][" +
                std::to_string(i % 4) + "])";
  }
  const bool tf32 = layer.element_bytes() == 4;
  const bool rows_in_registers = layer.direction == CONVRIG_BWD_WEIGHT;
  const std::string inputs = rows_in_registers
                                 ? "{" + operand(sums) + ", " + operand(sums + 1) + ", " + operand(sums + 2) + ", " +
                                       operand(sums + 3) + "}, " + operand(sums + 4)
                                 : operand(sums) + ", " + operand(sums + 1);
  const char* types = layer.dtype == CONVRIG_BF16 ? "k16.f32.bf16.bf16" : "k16.f32.f16.f16";
  const char* transposed = transposed_matrix ? ", 1" : rows_in_registers ? ", 0" : ", 0, 0";
  constants.line("#define WARPGROUP_SUMS(sums) " + operands)
      .line("#define WARPGROUP_PRODUCT \"wgmma.mma_async.sync.aligned.m64n" + std::to_string(lanes) +
            (tf32 ? "k8.f32.tf32.tf32" : types) + " {" + names + "}, " + inputs + ", 1, 1, 1" +
            (tf32 ? "" : transposed) + ";\"");
}

// How many neighbouring positions one aligned load can serve, in every line of every tile.
int source_pixels(const Grid& grid, const Tiles& tiles) {
  const GridAxis& cols = grid.cols;
  const bool rows_lie_whole = cols.source_origin <= 0 && cols.pitch + cols.source_origin >= grid.source.sizes[2];
  if (!grid.source.planar || cols.source_step > 1 || cols.source_phases > 1 || !rows_lie_whole) return 1;
  return vector_for(grid.cell_lanes(), {grid.source.sizes[2], cols.pitch, tiles.run});
}

}  // namespace

int Warpgroups::launch_registers() const { return std::min(65536 / (threads() * resident) / 8 * 8, 248); }

int Warpgroups::consumer_registers(int producer) const {
  return std::min((launch_registers() * (consumers + producers) - producer * producers) / consumers / 8 * 8, 240);
}

void visit_warpgroups(const Grid& grid, int registers_per_product,
                      const std::function<void(const Warpgroups&)>& visit) {
  const int result_lanes = grid.result.lanes;
  int previous = 0;
  for (const int most : {256, 192, 160, 128, 96, 80, 64, 48, 32, 16}) {
    const int lanes = round_up(evened(result_lanes, most), 8);
    if (std::exchange(previous, lanes) == lanes || (lanes < 48 && result_lanes > 4 * lanes)) continue;
    // tf32 must be rounded on its way, so it is never copied.
    for (const Feed feed : {Feed::packed, grid.source_vector() == 8 ? Feed::copied : Feed::gathered}) {
      for (const auto& [consumers, resident, producers] : shapes_for(feed)) {
        visit_products(
            {.consumers = consumers, .lanes = lanes, .resident = resident, .feed = feed, .producers = producers},
            registers_per_product, visit);
      }
    }
  }
}

bool suits_tiles_of_rows(const Grid& grid, const Warpgroups& warpgroups) {
  // Rows past the last one are counted too, and must not overflow.
  if (grid.cols.pitch > 1 << 22) return false;
  const bool transposes = warpgroups.feed == Feed::gathered && grid.source.planar && grid.cols.source_step == 1 &&
                          grid.cols.source_phases == 1;
  return transposes ? grid.cols.pitch % vector_for(grid.cell_lanes(), {grid.source.sizes[2]}) == 0
                    : grid.alignment == 1;
}

Chunk::Chunk(const Grid& grid, const Tiles& tiles, int chunk_planes, int banded_axes, Feed feed)
    : planes(chunk_planes),
      banded(banded_axes),
      depth_shifts(banded > 0 ? 1 : grid.depth.shifts),
      row_shifts(banded > 1 ? 1 : grid.rows.shifts),
      shifts(depth_shifts * row_shifts * grid.cols.shifts),
      bands(grid.depth.shifts * grid.rows.shifts / (depth_shifts * row_shifts)),
      count(divide_up(grid.planes(), planes) * bands) {
  const int row_reach = (row_shifts - 1) * grid.rows.shift_gap;
  lines = tiles.rows > 1 ? tiles.rows + row_reach : 1;
  span = tiles.run + grid.cols.reach() + (tiles.rows > 1 ? 0 : row_reach * grid.cols.pitch);
  // An odd span puts neighbouring lines in different banks, for the stores of a transposition.
  const bool spreads_lines = feed == Feed::gathered && source_pixels(grid, tiles) > 1;
  if (spreads_lines) span |= 1;
  // Such a chunk fits nowhere, and its sizes must not overflow.
  constexpr int kTooManyCells = kMostSharedBytes / 16 + 1;
  plane_pitch = static_cast<int>(std::min<double>(1.0 * depth_shifts * lines * span, kTooManyCells));
  // Neighbouring planes start in different banks, for copies of one pixel's cells and for the loads of tf32 rows.
  const int apart = feed == Feed::copied ? 8 / vector_for(8, {planes}) : 4;
  if (!spreads_lines) plane_pitch = round_up(plane_pitch + apart, 2 * apart) - apart;
}

Gather::Gather(const Grid& grid, const Tiles& tiles, const Chunk& chunk, int threads)
    : pixels(source_pixels(grid, tiles)) {
  constexpr int kRegisters = 36;
  const GridAxis& cols = grid.cols;
  const int cell = grid.cell_lanes();
  const int lines = chunk.depth_shifts * chunk.lines;
  const int skew = (cols.source_origin % pixels + pixels) % pixels;
  loads = cell / grid.source_vector();
  items = pixels > 1 ? divide_up(chunk.planes * lines * divide_up(chunk.span + skew, pixels), threads)
                     : divide_up(lines * chunk.span, threads) * chunk.planes;
  batch = evened(items, kRegisters / std::max(4 * pixels, loads));
}

std::vector<int> bandings_of(const Grid& grid) {
  std::vector<int> bandings{0};
  if (grid.depth.shifts > 1) bandings.push_back(1);
  if (grid.rows.shifts > 1) bandings.push_back(2);
  return bandings;
}

std::vector<int> Pipeline::stage_counts(int other_bytes, int most) const {
  const int64_t stage = 16 * (int64_t{matrix_rows} * matrix_pitch() + int64_t{chunk.planes} * chunk.plane_pitch);
  std::vector<int> counts;
  // Without wgmma, an A100 has the most. A producer that gathers may do better if more is left to the L1 cache.
  for (const int kibibytes : {warpgroups.wgmma ? 228 : 164, 164, 100}) {
    const int room = (kibibytes << 10) / warpgroups.resident - 1024 - kBarrierBytes - other_bytes;
    const int count = static_cast<int>(std::min<int64_t>(room / stage, most));
    if (count >= 2 && (counts.empty() || count != counts.back())) counts.push_back(count);
    if (warpgroups.feed != Feed::gathered) break;
  }
  return counts;
}

int Pipeline::positions() const {
  return round_up((tiles.images - 1) * grid.image_pitch() + (tiles.deep - 1 + grid.depth.reach()) * grid.slice_pitch() +
                      (tiles.down * tiles.rows - 1 + grid.rows.reach()) * grid.cols.pitch + tiles.across * tiles.run +
                      grid.cols.reach(),
                  8);
}

void Pipeline::add_source(ResourceUse& use, double fills) const {
  const double bytes = 16.0 * fills * chunk.cells();
  use.bytes += bytes;
  use.wavefronts += bytes / 128;
  if (warpgroups.feed == Feed::packed) use.lines += fills * chunk.cells() / chunk.span;
  if (warpgroups.feed == Feed::copied) use.copies += bytes / 512 * (0.5 + 2.0 / vector_for(8, {chunk.planes}));
  if (warpgroups.feed != Feed::gathered) return;
  const Gather how = gather();
  const double loads = 4.0 * warpgroups.producers * how.items * how.loads;
  use.wavefronts += std::max(fills * loads, bytes / 64);
  use.gather_batches = fills * divide_up(how.items, how.batch);
  use.gather_loads = fills * loads;
  use.gathered_bytes = bytes;
  use.cached_lines = std::max(bytes / 128, fills * loads);
}

int64_t Pipeline::plane_blocks() const {
  if (warpgroups.feed != Feed::packed) return 0;
  return int64_t{grid.layer.groups} * divide_up(padded_planes(), kPlanesPerThread) *
         divide_up(positions(), kPackingThreads);
}

std::optional<ResourceUse> Pipeline::use(int other_bytes, int64_t matrix_cells, int64_t matrix_blocks) const {
  // A packing thread's number would overflow, or the producer's text grow too long.
  if (plane_blocks() + matrix_blocks > INT_MAX || matrix_blocks > INT_MAX / kPackingThreads) return std::nullopt;
  if (warpgroups.feed == Feed::gathered && gather().items > kMostGatheredItems) return std::nullopt;
  const Layer& layer = grid.layer;
  const int64_t source_bytes =
      warpgroups.feed == Feed::packed ? 16 * plane_cells() : layer.element_bytes() * layer.source_elements();
  const ResourceUse block{
      .threads = warpgroups.threads(),
      .registers = warpgroups.launch_registers(),
      .shared_bytes = kBarrierBytes + stages * stage_bytes() + other_bytes,
      .producers = warpgroups.producers,
      .device_bytes = static_cast<double>(source_bytes + layer.element_bytes() * layer.result_elements()),
      .packing_blocks = static_cast<int>(plane_blocks() + matrix_blocks),
      .packed_bytes = 16 * static_cast<size_t>(plane_cells() + matrix_cells),
      .wgmma = warpgroups.wgmma};
  // Moving registers counts on the share that the compiler gives each of exactly this many blocks.
  const int resident = block.resident(kMostSharedBytes);
  if (resident == 0 || (warpgroups.wgmma && resident != warpgroups.resident)) return std::nullopt;
  return block;
}

Choices Pipeline::choices(int share) const {
  return {{{'m', warpgroups.wgmma ? 64 : 16},
           {'u', grid.unfolded_axes + 1},
           {'v', grid.alignment},
           {'h', tiles.rows},
           {'w', tiles.run},
           {'c', chunk.planes * grid.cell_lanes()},
           {'d', chunk.banded + 1},
           {'k', warpgroups.lanes},
           {'a', warpgroups.consumers},
           {'b', warpgroups.resident},
           {'x', warpgroups.feed == Feed::packed ? 1 : warpgroups.producers + 1},
           {'y', direct_matrix ? 2 : 1},
           {'r', share},
           {'s', stages}}};
}

void Pipeline::define(Constants& constants, const ResourceUse& use, int result_vector) const {
  const bool moves_registers = warpgroups.wgmma && warpgroups.launch_registers() < 240;
  const int fewest = warpgroups.fewest_producer_registers();
  const bool has_spare = fewest + 16 <= warpgroups.launch_registers() &&
                         warpgroups.registers + 8 <= warpgroups.consumer_registers(fewest + 16);
  const int producer = has_spare ? fewest + 16 : fewest;
  const int64_t planes_start = use.splits > 1 ? int64_t{use.splits} * use.partial_sums / 4 : 0;
  constants.line(std::string("#define WARPGROUP_MMA ") + (warpgroups.wgmma ? "1" : "0"));
  if (warpgroups.wgmma) define_product(constants, grid.layer, warpgroups.lanes, direct_matrix && !grid.result.planar);
  constants.flags({{"kForWeights", grid.layer.direction == CONVRIG_BWD_WEIGHT}})
      .numbers({{"kBlocks", use.blocks}, {"kStages", stages}, {"kProducts", warpgroups.products}})
      .numbers({{"kLanes", warpgroups.lanes}, {"kLaneBlocks", lane_blocks()}})
      .numbers({{"kProducerThreads", int64_t{128} * warpgroups.producers},
                {"kProducerRegisters", producer},
                {"kConsumerRegisters", moves_registers ? warpgroups.consumer_registers(producer) : 0}})
      .numbers({{"kPlanesStart", planes_start}, {"kMatricesStart", planes_start + plane_cells()}});
  grid.define(constants);

  const Gather how = gather();
  grid.open_side(constants, true);
  constants
      .flags({{"kPacked", warpgroups.feed == Feed::packed},
              {"kCopied", warpgroups.feed == Feed::copied},
              {"kGathered", warpgroups.feed == Feed::gathered}})
      .numbers({{"kPlanes", padded_planes()}, {"kPositions", positions()}})
      .numbers({{"kVector", grid.source_vector()}, {"kPixels", how.pixels}, {"kBatch", how.batch}})
      .close();
  grid.open_side(constants, false);
  constants.flags({{"kDirect", direct_matrix}})
      .numbers({{"kGridRows", grid.rows.positions}, {"kVector", result_vector}})
      .close();
  constants.open("Tile", "A block's positions at a time, and how many such there are along each axis.")
      .numbers({{"kRows", tiles.rows}, {"kRun", tiles.run}, {"kLength", tiles.length}})
      .numbers({{"kAcross", tiles.across}, {"kDown", tiles.down}, {"kDeep", tiles.deep}, {"kCount", tiles.count()}})
      .close()
      .open("Chunk", "What a stage holds: a matrix, and lines of kSpan cells for each plane and shift in depth.")
      .numbers({{"kPlanes", chunk.planes}, {"kDepthShifts", chunk.depth_shifts}, {"kRowShifts", chunk.row_shifts}})
      .numbers({{"kLines", chunk.lines},
                {"kSpan", chunk.span},
                {"kPlanePitch", chunk.plane_pitch},
                {"kMatrixRows", matrix_rows},
                {"kMatrixPitch", matrix_pitch()}})
      .close()
      .open("Packing", "The first kernel. Its first blocks pack the matrices, and the rest the planes.")
      .numbers({{"kThreads", kPackingThreads},
                {"kPlanes", std::min(kPlanesPerThread, padded_planes())},
                {"kMatrixBlocks", use.packing_blocks - plane_blocks()}});
}

int piece_of(int lanes, int most) {
  while (lanes % most != 0) most -= 8;
  return most;
}

}  // namespace convrig::native::packed
