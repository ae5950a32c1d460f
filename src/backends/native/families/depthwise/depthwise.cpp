#include <algorithm>
#include <bit>
#include <climits>
#include <numeric>
#include <set>

#include "backends/native/families/table.h"
#include "backends/native/plans/tiling.h"
#include "backends/native/plans/window.h"

namespace convrig::native {
namespace {

constexpr int kMostPatchRegisters = 232;
constexpr int kMostPatchProducts = 2400;

// What a thread does for one patch and one band of the filter's rows, whatever block it is in.
struct Patch {
  const Layer& layer;
  const Window& rows;
  const Window& cols;
  int lanes;

  bool planar() const { return layer.x_planar; }
  bool for_weights() const { return layer.direction == CONVRIG_BWD_WEIGHT; }
  int taps() const { return rows.extent.taps * cols.extent.taps; }
  int row_bands() const { return divide_up(layer.rows.taps, rows.extent.taps); }
  int bands() const { return layer.depth.taps * row_bands(); }
  int source_depth() const { return layer.backward() ? layer.depth.output : layer.depth.input; }
  int patched_depth() const { return layer.backward() ? layer.depth.input : layer.depth.output; }
  int count() const { return layer.n * patched_depth() * per_slice(); }
  int sums() const { return lanes * (taps() + (layer.has_bias_gradient() ? 1 : 0)); }
  int widest_vector() const { return 16 / layer.element_bytes(); }
  int source_run() const { return planar() ? vector_for(widest_vector(), {cols.source_size, cols.step}) : 1; }
  int patched_run() const { return planar() ? vector_for(widest_vector(), {cols.result_size, cols.outputs}) : 1; }
  int per_slice() const {
    return divide_up(rows.result_size, rows.outputs) * divide_up(cols.result_size, cols.outputs);
  }
  int results() const { return rows.outputs * cols.outputs; }
  int products() const { return rows.products * cols.products * lanes; }
  int source_loads() const { return rows.cells() * std::max(cols.cells() - cols.step + cols.step / source_run(), 1); }
  int accesses() const { return source_loads() + results() / patched_run(); }

  int registers() const {
    const auto words = [&](int count, int vector) { return count * divide_up(vector * layer.element_bytes(), 4); };
    const int window = planar() ? std::max(source_loads(), words(rows.cells(), cols.cells()))
                                : words(rows.cells() * cols.cells(), lanes);
    const int own = for_weights() ? words(results() / patched_run(), lanes * patched_run())
                                  : (bands() > 1 ? results() : cols.outputs) * lanes;
    // Widened values wait for the filter's later rows.
    const int widened =
        layer.element_bytes() == 2 ? std::min(rows.extent.taps - 1, rows.outputs) * cols.cells() * lanes / 2 : 0;
    return 32 + window + own + widened + sums();
  }

  double instructions() const {
    const int widenings = layer.element_bytes() == 2 ? (rows.cells() * cols.cells() + results() + taps()) * lanes : 0;
    return 40 + products() + widenings + 2.5 * accesses();
  }
};

struct DepthwiseBlock {
  const Patch& patch;
  int columns, workers;
  bool staged;
  int patches_per_thread = 1;

  int threads() const { return round_up(columns * workers, 32); }
  int channel_blocks() const { return divide_up(patch.layer.c, columns * patch.lanes); }
  int band_blocks() const { return patch.for_weights() ? patch.bands() : 1; }
  int batches() const { return divide_up(patch.count(), workers); }
  int weights() const { return columns * patch.lanes * patch.layer.taps(); }
  int source_plane() const { return patch.rows.source_size * patch.cols.source_size; }
  int patched_plane() const { return patch.rows.result_size * patch.cols.result_size; }
  int staged_size(int plane) const { return staged ? round_up(workers / patch.per_slice() * columns * plane, 8) : 0; }
  int source_at() const { return patch.for_weights() ? 0 : round_up(weights(), 8); }
  int patched_at() const { return source_at() + staged_size(source_plane()); }
  int copied(int per_channel) const {
    // Factor by factor, since a plane times the channels could overflow.
    const int own = vector_for(patch.widest_vector(), {per_channel});
    return own * vector_for(patch.widest_vector() / own, {columns * patch.lanes, patch.layer.c});
  }

  int run_bytes() const { return columns * patch.lanes * patch.layer.element_bytes(); }
  int pixel_bytes() const { return patch.layer.c * patch.layer.element_bytes(); }
  bool reads_whole_lines() const { return patch.planar() || run_bytes() >= pixel_bytes(); }

  double lines_per_byte() const {
    if (reads_whole_lines()) return staged ? 1.0 / 128 : 1.0 / 96;
    const int alignment = vector_for(128, {run_bytes(), pixel_bytes()});
    return (1 + (run_bytes() - alignment) / 128.0) / run_bytes();
  }

  // A block's threads share halos through the L1 cache, so only its outline is read twice.
  double bytes_per_batch() const {
    const Window& rows = patch.rows;
    const int across = divide_up(patch.cols.result_size, patch.cols.outputs);
    const auto with_halo = [](const Window& window, double positions) {
      const double reached = (positions - 1) * window.step + window.offsets.back() * window.spacing + 1;
      const double own = positions * window.step;
      return own >= window.source_size ? 1 : std::min(reached, 1.0 * window.source_size) / own;
    };
    const double halo = with_halo(rows, std::max(1.0 * workers / across, 1.0)) * with_halo(patch.cols, workers);
    const int run = run_bytes();
    const int sectors = reads_whole_lines() ? run : round_up(run, 32) + (run % 32 + pixel_bytes() % 32 != 0 ? 16 : 0);
    const int slices = patch.for_weights() ? 1 : patch.layer.depth.taps;
    return (source_plane() * halo * slices + patched_plane()) * workers / patch.per_slice() * sectors;
  }

  double wavefronts_per_access() const {
    const int bytes = patch.layer.element_bytes();
    if (staged) return std::max(1.3, patch.source_run() * bytes / 4.0);
    if (!patch.planar()) return std::max(32.0 / columns, patch.lanes * bytes / 4.0) + 0.5;
    const int across = divide_up(patch.cols.result_size, patch.cols.outputs);
    const double lines_per_row = std::min(across, 32) * patch.cols.step * bytes / 128.0;
    const double row_step = patch.rows.step * patch.cols.source_size * bytes / 128.0;
    return std::max(32.0 / across, 1.0) * std::min(lines_per_row + 0.8, std::max(row_step, lines_per_row)) + 0.5;
  }

  ResourceUse use() const {
    const Layer& layer = patch.layer;
    const int splits = divide_up(batches(), patches_per_thread);
    const int passes = patches_per_thread * patch.bands() / band_blocks();
    ResourceUse use{
        .blocks = channel_blocks() * band_blocks() * splits, .threads = threads(), .registers = patch.registers()};
    use.shared_bytes = (patched_at() + staged_size(patched_plane())) * layer.element_bytes();
    const double warps = threads() / 32.0;
    const double copies = (1.0 * staged_size(source_plane()) / copied(source_plane()) +
                           1.0 * staged_size(patched_plane()) / copied(patched_plane())) /
                          32;
    use.instructions = passes * warps * patch.instructions() + patches_per_thread * 10 * copies + 30 * warps;
    use.wavefronts = passes * warps * patch.accesses() * wavefronts_per_access() + patches_per_thread * 4 * copies;
    use.bytes = patches_per_thread * bytes_per_batch();
    use.lines = use.bytes * lines_per_byte();
    if (!staged || copied(source_plane()) < patch.widest_vector()) use.cached_lines = use.lines;
    const bool copies_wait = staged && copied(source_plane()) * layer.element_bytes() < 4;
    use.round_trips = patches_per_thread * (copies_wait ? 1 + copies / warps / 4 : 1);
    if (!patch.for_weights()) use.round_trips += layer.depth.taps - 1;
    use.device_bytes = layer.image_bytes();
    use.code = patch.instructions();
    const int sums = patch.sums();
    use.wavefronts += warps * sums * (patch.for_weights() ? 2 : 0.5 * passes);
    if (!patch.for_weights()) return use;
    use.instructions += warps * (3 * sums + 40);
    use.shared_bytes = std::max(use.shared_bytes, sums * (threads() + 1) * 4);
    use.splits = splits;
    use.partial_sums = partial_sums_of(layer);
    return use;
  }

  std::vector<std::string_view> define(Constants& constants) const {
    const Layer& layer = patch.layer;
    const int reach = patch.rows.extent.taps * layer.rows.dilation;
    constants.line(layer.has_int_offsets() ? "using Offset = int;" : "using Offset = long long;")
        .flags({{"kPlanar", patch.planar()}, {"kStaged", staged}})
        .numbers({{"kImages", layer.n}, {"kChannels", layer.c}})
        .numbers({{"kLanes", patch.lanes}, {"kColumns", columns}, {"kWorkers", workers}})
        .numbers({{"kFilterTaps", layer.taps()},
                  {"kBands", patch.bands()},
                  {"kRowBands", patch.row_bands()},
                  {"kBandShift", layer.backward() ? -reach / layer.rows.stride : reach}});
    if (patch.for_weights()) {
      const auto helpers =
          std::bit_floor(static_cast<unsigned>(std::clamp(threads() * patch.bands() / weights(), 1, 32)));
      constants.numbers({{"kPatchesPerThread", patches_per_thread}, {"kHelpers", static_cast<int>(helpers)}});
    } else {
      constants.numbers({{"kFilterCopied", copied(layer.taps())}});
    }
    constants.open("Depth", "The filter along this axis.").filter(layer.depth).close();
    patch.rows.define(constants, "Rows");
    patch.cols.define(constants, "Cols");
    constants.open("Source", "The tensor that windows read.")
        .numbers(
            {{"kDepth", patch.source_depth()}, {"kHeight", patch.rows.source_size}, {"kWidth", patch.cols.source_size}})
        .numbers({{"kRun", patch.source_run()}, {"kCopied", copied(source_plane())}, {"kStagedAt", source_at()}})
        .close()
        .open("Patched", "The tensor that is cut into patches.")
        .numbers({{"kDepth", patch.patched_depth()},
                  {"kHeight", patch.rows.result_size},
                  {"kWidth", patch.cols.result_size}})
        .numbers({{"kRun", patch.patched_run()}, {"kCopied", copied(patched_plane())}, {"kStagedAt", patched_at()}})
        .close();
    return {"depthwise_window", patch.for_weights() ? "depthwise_weight" : "depthwise_data"};
  }
};

std::vector<Window> patch_windows(const Layer& layer, const Extent& extent, std::initializer_list<int> sizes) {
  const int size = layer.backward() ? extent.input : extent.output;
  const int unit = layer.backward() ? extent.stride : 1;
  std::set<int> outputs;
  for (const int most : sizes)
    outputs.insert(
        round_up(std::has_single_bit(static_cast<unsigned>(most)) && most < size ? most : evened(size, most), unit));
  std::vector<Window> windows;
  windows.reserve(outputs.size());
  for (const int count : outputs) windows.emplace_back(extent, layer.backward(), count);
  return windows;
}

void visit_block(DepthwiseBlock block, const Visit& visit) {
  const Patch& patch = block.patch;
  if (int64_t{block.batches()} * block.channel_blocks() * block.band_blocks() > INT_MAX) return;
  for (const int share : patch.for_weights() ? shares_of(block.batches(), block.channel_blocks() * block.band_blocks())
                                             : std::vector{1}) {
    block.patches_per_thread = share;
    if (patch.for_weights() &&
        int64_t{divide_up(block.batches(), share)} * partial_sums_of(patch.layer) > kMostPartialSums)
      continue;
    visit({{{{'v', patch.lanes},
             {'h', patch.rows.outputs},
             {'w', patch.cols.outputs},
             {'c', block.columns},
             {'t', block.workers},
             {'r', share},
             {'s', block.staged ? 2 : 1},
             {'b', patch.bands()}}},
           block.use(),
           [&block](Constants& constants) { return block.define(constants); }});
  }
}

void visit_blocks_of(const Patch& patch, const Visit& visit) {
  const int all_columns = patch.layer.c / patch.lanes;
  const int patches = patch.count();
  const bool may_stage = patch.planar() && !patch.layer.is_3d() && patch.layer.has_int_offsets();
  std::set<std::tuple<int, int, bool>> blocks;
  for (const int most : {1, 2, 4, 8, 16, 32, 64}) {
    const int columns = std::min(most, all_columns);
    for (const int threads : {64, 128, 256, 512}) {
      const int workers = std::min(threads / columns, patches);
      // Where a block holds whole images, no halo is read twice.
      const int whole_images = workers / patch.per_slice() * patch.per_slice();
      if (!patch.planar()) blocks.emplace(evened(all_columns, most), workers, false);
      blocks.emplace(columns, workers, false);
      if (whole_images > 0) blocks.emplace(columns, whole_images, may_stage);
    }
  }
  constexpr int kLargestStagedPlane = 1 << 14;
  for (const auto& [columns, workers, staged] : blocks) {
    const DepthwiseBlock block{patch, columns, workers, staged};
    if (!staged || std::max(block.source_plane(), block.patched_plane()) <= kLargestStagedPlane)
      visit_block(block, visit);
  }
}

void visit_patches(const Layer& layer, const Extent& band, const Visit& visit) {
  const std::vector<Window> all_cols = patch_windows(layer, layer.cols, {1, 2, 4, 7, 8, 14});
  for (const Window& rows : patch_windows(layer, band, {1, 2, 4, 7, 14})) {
    for (const Window& cols : all_cols) {
      const int most_lanes =
          layer.x_planar || band.taps < layer.rows.taps ? 1 : vector_for(16 / layer.element_bytes(), {layer.c});
      for (int lanes = 1; lanes <= most_lanes; lanes *= 2) {
        const Patch patch{layer, rows, cols, lanes};
        const bool small = std::max({patch.taps(), rows.outputs, cols.outputs}) <= kMostPatchRegisters;
        if (small && patch.results() <= 64 && patch.registers() <= kMostPatchRegisters &&
            patch.products() <= kMostPatchProducts) {
          visit_blocks_of(patch, visit);
        }
      }
    }
  }
}

}  // namespace

void depthwise_tilings(const Layer& layer, const Visit& visit) {
  visit_patches(layer, layer.rows, visit);
  // A large filter leaves no registers for a window, unless it is taken a few rows at a time: the fewest that move the
  // window by whole pixels.
  constexpr int kMostTapsAtOnce = 49;
  Extent band = layer.rows;
  band.taps = layer.backward() ? band.stride / std::gcd(band.stride, band.dilation) : 1;
  if (layer.rows.taps * layer.cols.taps > kMostTapsAtOnce && band.taps < layer.rows.taps)
    visit_patches(layer, band, visit);
}

}  // namespace convrig::native
