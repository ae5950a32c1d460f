#include <algorithm>
#include <climits>

#include "backends/native/families/table.h"

namespace convrig::native {
namespace {

// An axis of stride 1, seen from the result. Backward, the filter is mirrored.
struct SlidingAxis {
  SlidingAxis(const Extent& axis, bool backward, int tile_size)
      : extent(axis),
        reach((axis.taps - 1) * axis.dilation),
        origin(backward ? axis.pad - reach : -axis.pad),
        source_size(backward ? axis.output : axis.input),
        result_size(backward ? axis.input : axis.output),
        tile(evened(result_size, tile_size)) {}

  int tiles() const { return divide_up(result_size, tile); }

  void define(Constants& constants, std::string_view name) const {
    constants.open(name, "Result pixel p takes the source pixels from p + kOrigin on.")
        .numbers({{"kTaps", extent.taps}, {"kDilation", extent.dilation}, {"kOrigin", origin}})
        .numbers({{"kSourceSize", source_size}, {"kResultSize", result_size}, {"kTile", tile}, {"kTiles", tiles()}})
        .close();
  }

  Extent extent;
  int reach, origin, source_size, result_size, tile;
};

// toeplitz_tile.cuh explains the terms.
struct ToeplitzTile {
  const Layer& layer;
  int images;
  SlidingAxis depth, rows, cols;

  int skew() const { return (cols.origin % 8 + 8) % 8; }
  int diagonals() const { return (skew() + cols.reach + 7) / 8 + 1; }
  int result_blocks() const { return cols.tile / 8; }
  // Where one tile spans the rows, the source blocks that are all padding are left out.
  int first_block() const { return cols.tiles() == 1 ? std::max(skew() - cols.origin, 0) / 8 : 0; }
  int end_block() const {
    const int end = result_blocks() + diagonals() - 1;
    return cols.tiles() == 1 ? std::min(end, divide_up(cols.source_size + skew() - cols.origin, 8)) : end;
  }
  int source_blocks() const { return round_up(std::max(end_block() - first_block(), 1), 2); }
  // An odd number of blocks spreads eight lines over the banks.
  int source_pitch() const { return 8 * (source_blocks() | 1); }
  int result_pitch() const { return 8 * (result_blocks() | 1); }
  int lines() const { return images * depth.tile * rows.tile; }
  double source_lines() const { return 1.0 * images * (depth.tile + depth.reach) * (rows.tile + rows.reach); }
  double source_bytes() const { return 2 * source_lines() * source_pitch(); }
  int filter_rows() const { return depth.extent.taps * rows.extent.taps; }
  int count() const { return divide_up(layer.n, images) * depth.tiles() * rows.tiles() * cols.tiles(); }
  int source_vector() const { return vector_for(8, {cols.source_size}); }
  int result_vector() const { return vector_for(8, {cols.result_size}); }

  // For one tile, whose lines go through the tensor cores `padded_lines` at a time.
  ResourceUse use(int padded_lines, double wavefronts_beside) const {
    const double passes = padded_lines / 16.0 * filter_rows();
    const double products = result_blocks() * std::min(diagonals() + 1, source_blocks()) / 2.0;
    const double copies =
        (source_lines() * source_blocks() / source_vector() + 1.0 * lines() * result_blocks() / result_vector()) / 4;
    const double bytes = 16 * (source_lines() * source_blocks() + lines() * result_blocks());
    return {.instructions = passes * (products + source_blocks() + wavefronts_beside) + 30 * copies,
            .wavefronts = passes * (2 * source_blocks() + wavefronts_beside) + 4 * copies,
            .multiplies = passes * products,
            .bytes = bytes,
            .lines = bytes / 128};
  }

  void define(Constants& constants) const {
    constants.numbers({{"kImages", layer.n}, {"kChannels", layer.c}, {"kTileImages", images}, {"kTiles", count()}})
        .numbers({{"kSkew", skew()},
                  {"kDiagonals", diagonals()},
                  {"kFirstBlock", first_block()},
                  {"kEndBlock", end_block()}})
        .numbers(
            {{"kSourceBlocks", source_blocks()}, {"kSourcePitch", source_pitch()}, {"kSourceVector", source_vector()}})
        .numbers(
            {{"kResultBlocks", result_blocks()}, {"kResultPitch", result_pitch()}, {"kResultVector", result_vector()}});
    depth.define(constants, "Depth");
    rows.define(constants, "Rows");
    cols.define(constants, "Cols");
  }
};

// The copy in NCHW of the source, or of the result or dy, where that is in NHWC. toeplitz_planes.cuh makes it.
struct Planes {
  Planes(const Layer& layer, bool is_source) {
    const bool is_x = is_source != layer.backward();
    planar = layer.c == 1 || (is_x ? layer.x_planar : layer.y_planar);
    const int64_t all = is_x ? layer.x_elements() : layer.y_elements();
    pixels = static_cast<int>(all / layer.n / layer.c);
    if (planar) return;
    elements = (all + 7) / 8 * 8;
    const bool is_read = is_source || layer.direction == CONVRIG_BWD_WEIGHT;
    const auto [rows, cols] = is_read ? std::pair{pixels, layer.c} : std::pair{layer.c, pixels};
    const int64_t warps =
        int64_t{layer.n} * divide_up(rows, 8 * vector_for(8, {rows})) * divide_up(cols, 4 * vector_for(8, {cols}));
    blocks = (warps * 32 + kPackingThreads - 1) / kPackingThreads;
  }

  void define(Constants& constants, std::string_view name, int64_t start) const {
    constants.open(name, "Its layout, and where any copy in NCHW starts in the workspace.")
        .flags({{"kPlanar", planar}})
        .numbers({{"kPixels", pixels}, {"kBlocks", blocks}})
        .numbers({{"kStart", start}})
        .close();
  }

  bool planar = true;
  int pixels = 1;
  int64_t elements = 0, blocks = 0;
};

// Each of a channel's blocks takes a share of its tiles. `per_warp` is the template's own choice.
void visit_toeplitz_shares(const ToeplitzTile& tile, const ResourceUse& one_tile, int per_warp, const Visit& visit) {
  const bool for_weights = tile.layer.direction == CONVRIG_BWD_WEIGHT;
  const Planes source(tile.layer, true);
  const Planes result(tile.layer, false);
  if (source.blocks + result.blocks > INT_MAX / 8) return;
  for (const int share : shares_of(tile.count(), tile.layer.c)) {
    const int per_channel = divide_up(tile.count(), share);
    const int64_t weights = tile.layer.w_elements();
    if (per_channel * (for_weights ? weights : tile.layer.c) > INT_MAX / 8) continue;
    ResourceUse use = one_tile;
    use.blocks = per_channel * tile.layer.c;
    for (double* count : {&use.instructions, &use.wavefronts, &use.multiplies, &use.bytes, &use.lines}) *count *= share;
    use.instructions += for_weights ? 100.0 * per_warp * use.threads / 32 : tile.filter_rows() * 8 * tile.diagonals();
    use.round_trips = share + 1;
    use.device_bytes = tile.layer.image_bytes();
    use.packing_blocks = static_cast<int>(source.blocks + (for_weights ? result.blocks : 0));
    use.unpacking_blocks = for_weights ? 0 : static_cast<int>(result.blocks);
    use.packed_bytes = 2 * static_cast<size_t>(source.elements + result.elements);
    if (for_weights) {
      use.splits = per_channel;
      use.partial_sums = partial_sums_of(tile.layer);
    }
    visit({{{{'n', tile.images},
             {'d', tile.depth.tile},
             {'h', tile.rows.tile},
             {'w', tile.cols.tile},
             {'a', use.threads / 32},
             {'y', per_warp},
             {'r', share}}},
           use,
           [&](Constants& constants) -> std::vector<std::string_view> {
             tile.define(constants);
             constants.numbers({{"kPackingThreads", kPackingThreads},
                                {"kBlocksPerChannel", per_channel},
                                {for_weights ? "kRowsPerWarp" : "kSixteens", per_warp}});
             const int64_t after_sums = use.splits > 1 ? int64_t{2} * use.splits * use.partial_sums : 0;
             source.define(constants, "Source", after_sums);
             result.define(constants, "Result", after_sums + source.elements);
             return {"toeplitz_planes", "toeplitz_tile", for_weights ? "toeplitz_weight" : "toeplitz_data"};
           }});
  }
}

void visit_toeplitz_data(const ToeplitzTile& tile, const Visit& visit) {
  for (const int warps : {2, 4, 8}) {
    for (const int sixteens : {1, 2, 4}) {
      const int sums = 4 * sixteens * tile.result_blocks();
      if (sums > 64 || (warps > 2 && 16 * sixteens * warps >= 2 * tile.lines())) continue;
      ResourceUse use = tile.use(round_up(tile.lines(), 16 * sixteens * warps), 1.0 * tile.diagonals() / sixteens);
      use.threads = 32 * warps;
      use.registers = sums + 2 * tile.diagonals() + 48;
      use.shared_bytes = static_cast<int>(tile.source_bytes()) + 32 * warps * tile.result_pitch() +
                         32 * tile.filter_rows() * (tile.diagonals() + 1);
      visit_toeplitz_shares(tile, use, sixteens, visit);
    }
  }
}

void visit_toeplitz_weight(const ToeplitzTile& tile, const Visit& visit) {
  for (int rows = 1; rows <= tile.filter_rows() && rows * (tile.diagonals() + 1) <= 28; ++rows) {
    const int row_warps = divide_up(tile.filter_rows(), rows);
    if (rows != divide_up(tile.filter_rows(), row_warps)) continue;
    for (const int line_warps : {1, 2, 4}) {
      const int warps = row_warps * line_warps;
      if (warps > 16 || (line_warps > 1 && 16 * line_warps > tile.lines())) continue;
      ResourceUse use = tile.use(round_up(tile.lines(), 16 * line_warps), 2.0 * tile.result_blocks() / rows);
      use.threads = 32 * warps;
      use.registers = 4 * rows * (tile.diagonals() + 1) + 2 * tile.result_blocks() + 44;
      use.shared_bytes =
          std::max(static_cast<int>(tile.source_bytes()) + 2 * round_up(tile.lines(), 16) * tile.result_pitch(),
                   512 * warps * (tile.diagonals() + 1));
      visit_toeplitz_shares(tile, use, rows, visit);
    }
  }
}

// The sizes that cut `total` evenly, near each power of two up to `most`.
std::vector<int> even_sizes(int total, int most) {
  std::vector<int> sizes{1};
  for (int size = 2; size <= most; size *= 2) {
    if (evened(total, size) != sizes.back()) sizes.push_back(evened(total, size));
  }
  return sizes;
}

}  // namespace

void toeplitz_tilings(const Layer& layer, const Visit& visit) {
  constexpr int kMostDiagonals = 24;
  constexpr int kMostLines = 1024;
  const bool backward = layer.backward();
  const Extent& width = layer.cols;
  for (const int blocks : even_sizes(divide_up(backward ? width.input : width.output, 8), 8)) {
    SlidingAxis cols(width, backward, 1);
    cols.tile = 8 * blocks;
    for (const int height : even_sizes(backward ? layer.rows.input : layer.rows.output, 128)) {
      for (const int slices : even_sizes(backward ? layer.depth.input : layer.depth.output, 16)) {
        for (const int images : even_sizes(layer.n, 64)) {
          const ToeplitzTile tile{layer, images, {layer.depth, backward, slices}, {layer.rows, backward, height}, cols};
          if (tile.diagonals() > kMostDiagonals || tile.lines() > kMostLines || tile.source_bytes() > kMostSharedBytes)
            continue;
          (layer.direction == CONVRIG_BWD_WEIGHT ? visit_toeplitz_weight : visit_toeplitz_data)(tile, visit);
        }
      }
    }
  }
}

}  // namespace convrig::native
