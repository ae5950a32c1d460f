#include <algorithm>
#include <set>

#include "backends/native/families/table.h"
#include "backends/native/plans/estimate.h"

namespace convrig::native {
namespace {

constexpr int kMostScatteredSums = 64;
constexpr int kMostScatterBytes = 163 << 10;

// A tile's results along an axis, and the source pixels that they take.
struct ScatterAxis {
  ScatterAxis(const Extent& axis, bool backward, int most, int unit)
      : extent(axis),
        source_size(backward ? axis.output : axis.input),
        result_size(backward ? axis.input : axis.output),
        tile(round_up(evened(result_size, most), backward ? unit * axis.stride : unit)),
        step(backward ? tile / axis.stride : tile * axis.stride) {
    const int reach = (axis.taps - 1) * axis.dilation;
    const int ahead = axis.pad - reach;
    origin = !backward ? -axis.pad : ahead > 0 ? divide_up(ahead, axis.stride) : ahead / axis.stride;
    span =
        backward ? std::max((tile - 1 + axis.pad) / axis.stride - origin + 1, 1) : (tile - 1) * axis.stride + reach + 1;
  }

  int tiles() const { return divide_up(result_size, tile); }

  void define(Constants& constants, std::string_view name) const {
    constants.open(name, "Tile t has kTile results, which take kSpan source pixels from t * kStep + kOrigin on.")
        .filter(extent)
        .numbers({{"kSourceSize", source_size}, {"kResultSize", result_size}, {"kTile", tile}, {"kTiles", tiles()}})
        .numbers({{"kStep", step}, {"kOrigin", origin}, {"kSpan", span}})
        .close();
  }

  Extent extent;
  int source_size, result_size, tile, step, origin = 0, span = 1;
};

// scatter.cuh explains the terms.
struct ScatterLayer {
  const Layer& layer;
  bool backward = layer.backward();
  bool planar = backward ? layer.y_planar : layer.x_planar;
  int source_channels = backward ? layer.k : layer.c;
  int result_channels = backward ? layer.c : layer.k;
  int cell_lanes = 16 / layer.element_bytes();
  int chunks = divide_up(source_channels, 4 * cell_lanes);
  int product_rows = layer.rows.taps * layer.cols.taps * result_channels;
  int row_tiles = divide_up(product_rows, 16);
  ScatterAxis depth{layer.depth, backward, 1, 1};
};

struct ScatterBlock {
  const ScatterLayer& whole;
  const ScatterAxis& rows;
  const ScatterAxis& cols;
  int pixels, warps, batch;

  int slots() const { return rows.span * cols.span / pixels; }
  int count() const { return whole.layer.n * whole.depth.result_size * rows.tiles() * cols.tiles(); }
  // Neighbouring rows of products start where a warp's stores meet all banks.
  int pitch() const { return round_up(round_up(slots(), 8) * pixels, 32) + (pixels == 8 ? 4 : 4 * pixels); }

  ResourceUse use(int share) const {
    const Layer& layer = whole.layer;
    const int all_chunks = layer.depth.taps * whole.chunks;
    const int weight_cells = all_chunks * whole.row_tiles * 64;
    const int loads = whole.planar ? whole.cell_lanes : pixels;
    const double steps = 1.0 * share * divide_up(slots(), 8) * all_chunks / (whole.backward ? layer.depth.stride : 1);
    const double windows = 1.0 * share * rows.tile * cols.tile / 32;
    const double products = 1.0 * share * slots() * pixels * whole.product_rows;
    const double bytes = steps * 512 * pixels;
    const double lines = steps * (whole.planar ? 4 * loads * (1 + pixels * layer.element_bytes() / 16.0) : 4 * loads);
    return {
        .blocks = divide_up(count(), share),
        .threads = 32 * warps,
        .registers = 4 * pixels * (whole.row_tiles + batch) + 48,
        .shared_bytes = 16 * weight_cells + 4 * whole.product_rows * pitch(),
        .instructions = steps * (3 * loads + pixels * (4 + 2 * whole.row_tiles)) +
                        windows * (2 * whole.product_rows + 60) + 2 * weight_cells,
        .wavefronts = bytes / 64 + steps * 8 * whole.row_tiles + products / 16 + weight_cells / 2.0,
        .multiplies = steps * 2 * pixels * whole.row_tiles,
        .bytes = bytes,
        .lines = lines,
        .cached_lines = lines,
        .round_trips = 1.0 * share * (divide_up(slots(), 8 * warps) * all_chunks / static_cast<double>(batch) + 0.5) +
                       weight_cells / (64.0 * warps),
        .device_bytes = layer.image_bytes()};
  }

  std::vector<std::string_view> define(Constants& constants, int blocks) const {
    const Layer& layer = whole.layer;
    constants.flags({{"kPlanarFilter", layer.w_planar}})
        .numbers(
            {{"kImages", layer.n}, {"kBlocks", blocks}, {"kPixels", pixels}, {"kBatch", batch}, {"kPitch", pitch()}})
        .open("Source", "x, or backward dy.")
        .flags({{"kPlanar", whole.planar}})
        .numbers({{"kChannels", whole.source_channels}})
        .close()
        .open("Result", "y, or backward dx.")
        .flags({{"kPlanar", whole.backward ? layer.x_planar : layer.y_planar}})
        .numbers({{"kChannels", whole.result_channels}})
        .close();
    whole.depth.define(constants, "Depth");
    rows.define(constants, "Rows");
    cols.define(constants, "Cols");
    return {"cells", "scatter"};
  }
};

void visit_scatter_blocks(const ScatterLayer& whole, const ScatterAxis& rows, const ScatterAxis& cols, int pixels,
                          const Visit& visit) {
  if (4.0 * rows.span * cols.span * whole.product_rows > kMostSharedBytes) return;
  const int eights = divide_up(rows.span * cols.span / pixels, 8);
  for (const int warps : std::set{evened(eights, 4), evened(eights, 8), evened(eights, 16)}) {
    for (int batch = 1; batch * pixels <= 16; ++batch) {
      if (whole.chunks % batch != 0) continue;
      const ScatterBlock block{whole, rows, cols, pixels, warps, batch};
      // Blocks that take more shared memory leave the L1 cache no room for their loads.
      const int resident = block.use(1).resident(kMostScatterBytes);
      if (resident == 0 || resident != block.use(1).resident(kMostSharedBytes)) continue;
      const int share = divide_up(block.count(), Gpu{}.multiprocessors * resident);
      const ResourceUse use = block.use(share);
      visit({{{{'v', pixels},
               {'h', rows.tile},
               {'w', cols.tile},
               {'c', batch * 4 * whole.cell_lanes},
               {'a', warps},
               {'r', share}}},
             use,
             [&](Constants& constants) { return block.define(constants, use.blocks); }});
    }
  }
}

// With room to start on a vector's edge, and to end on one.
ScatterAxis in_slots(ScatterAxis cols, bool planar, int pixels) {
  const int skew = cols.source_size % pixels == 0 ? cols.origin & (pixels - 1) : pixels - 1;
  cols.span = round_up(cols.span + (planar ? skew : 0), pixels);
  return cols;
}

}  // namespace

void scatter_tilings(const Layer& layer, const Visit& visit) {
  const ScatterLayer whole{layer};
  if (int64_t{layer.depth.taps} * whole.chunks * whole.row_tiles * 1024 > kMostSharedBytes) return;
  if (!whole.planar && whole.source_channels % whole.cell_lanes != 0) return;
  const int plane = whole.backward ? layer.rows.output * layer.cols.output : layer.rows.input * layer.cols.input;
  const int widest = whole.planar ? vector_for(whole.cell_lanes, {plane}) : 4;
  for (int pixels = 2; pixels <= widest && 4 * pixels * whole.row_tiles <= kMostScatteredSums; pixels *= 2) {
    std::set<std::pair<int, int>> seen;
    for (const int width : {32, 64, 128, 256, 512, 1024}) {
      const ScatterAxis cols = in_slots({layer.cols, whole.backward, width, pixels}, whole.planar, pixels);
      for (const int height : {1, 2, 4, 5, 6, 8, 10, 12, 14, 16, 22, 30}) {
        const ScatterAxis rows(layer.rows, whole.backward, height, 1);
        if (seen.emplace(rows.tile, cols.tile).second) visit_scatter_blocks(whole, rows, cols, pixels, visit);
      }
    }
  }
}

}  // namespace convrig::native
