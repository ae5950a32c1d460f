#include "backends/native/families/packed/grid.h"

#include <algorithm>
#include <utility>

#include "backends/native/plans/tiling.h"

namespace convrig::native::packed {
namespace {

constexpr double kMostPositions = 1 << 30;
constexpr double kMostLanes = 1 << 20;

void define_axis(Constants& constants, std::string_view name, const GridAxis& axis) {
  constants.open(name, "The filter along this axis, and its place in the grid.")
      .filter(axis.extent)
      .numbers({{"kSourceStep", axis.source_step},
                {"kSourceOrigin", axis.source_origin},
                {"kSourcePhases", axis.source_phases},
                {"kPhaseGap", axis.phase_gap}})
      .numbers({{"kResultOrigin", axis.result_origin}, {"kResultPhases", axis.result_phases}})
      .numbers({{"kShifts", axis.shifts}, {"kShiftGap", axis.shift_gap}, {"kPitch", axis.pitch}})
      .close();
}

// `channels` lie side by side in memory, and `per_group` is what the kernel counts to.
void define_tensor(Constants& constants, bool planar, int channels, int per_group, const std::array<int, 3>& sizes) {
  const int64_t col = planar ? 1 : channels;
  const int64_t pixels = int64_t{sizes[0]} * sizes[1] * sizes[2];
  constants.flags({{"kPlanar", planar}})
      .numbers({{"kChannels", per_group}, {"kDepths", sizes[0]}, {"kRows", sizes[1]}, {"kCols", sizes[2]}})
      .numbers({{"kOuterStride", pixels * channels},
                {"kChannelStride", planar ? pixels : 1},
                {"kDepthStride", col * sizes[2] * sizes[1]},
                {"kRowStride", col * sizes[2]},
                {"kColStride", col}});
}

// Neighbouring axes along which the filter does nothing are one longer row.
Layer with_plain_axes_joined(Layer layer) {
  const auto is_plain = [](const Extent& axis) { return axis == Extent{axis.input, axis.input}; };
  for (int joins = 0; joins < 2 && is_plain(layer.cols) && is_plain(layer.rows); ++joins) {
    layer.cols.output = layer.cols.input *= layer.rows.input;
    layer.rows = std::exchange(layer.depth, {});
  }
  return layer;
}

}  // namespace

GridAxis::GridAxis(const Extent& axis, bool backward, bool unfolded) : extent(axis) {
  const auto [input, output, taps, stride, dilation, pad] = axis;
  const bool one_phase = dilation % stride == 0;
  shift_gap = one_phase ? dilation / stride : 1;
  shifts = (taps - 1) * dilation / stride / shift_gap + 1;
  if (backward) {
    source_origin = pad / stride - reach();
    result_origin = -(pad % stride);
    result_phases = stride;
    positions = divide_up(input - result_origin, stride);
  } else {
    source_step = stride;
    source_origin = -pad;
    source_phases = one_phase ? 1 : std::min(stride, taps);
    positions = output;
  }
  if (unfolded || (!backward && !one_phase && dilation > 1)) {
    source_phases = backward ? shifts : taps;
    phase_gap = backward ? shift_gap : dilation;
    shifts = shift_gap = 1;
  }
  // The zeros after one line are also the zeros before the next.
  const int size = backward ? output : input;
  const int leading = std::max(-source_origin - (source_phases - 1) * phase_gap + source_step - 1, 0) / source_step;
  const int trailing = positions + reach() - divide_up(std::max(size - source_origin, 0), source_step);
  pitch = positions + reach() - std::clamp(std::min(leading, trailing), 0, reach());
  // So that shifts rise in their order: wgmma pairs two by a distance that has no sign.
  pitch = std::max(pitch, reach());
}

std::optional<Grid> Grid::of(const Layer& given, int unfolded_axes, int alignment) {
  const Layer layer = with_plain_axes_joined(given);
  const bool backward = layer.backward();
  Side x{layer.c / layer.groups, layer.x_planar, {layer.depth.input, layer.rows.input, layer.cols.input}};
  Side y{layer.k / layer.groups, layer.y_planar, {layer.depth.output, layer.rows.output, layer.cols.output}};
  // A lone channel lies the same way in both layouts, and its rows can be moved as vectors.
  // So does a lone pixel, and its channels can.
  x.planar = layer.c == 1 || (x.planar && x.sizes != std::array{1, 1, 1});
  y.planar = layer.k == 1 || (y.planar && y.sizes != std::array{1, 1, 1});
  Grid grid{layer,
            {layer.depth, backward, unfolded_axes > 2},
            {layer.rows, backward, unfolded_axes > 1},
            {layer.cols, backward, unfolded_axes > 0},
            backward ? y : x,
            backward ? x : y,
            unfolded_axes,
            alignment};
  grid.cols.pitch = round_up(grid.cols.pitch, alignment);
  double positions = layer.n;
  double source_lanes = grid.source.channels;
  double result_lanes = grid.result.channels;
  for (const GridAxis* axis : {&grid.depth, &grid.rows, &grid.cols}) {
    positions *= axis->pitch + axis->reach();
    source_lanes *= axis->source_phases;
    result_lanes *= axis->result_phases;
  }
  if (positions > kMostPositions || std::max(source_lanes, result_lanes) > kMostLanes) return std::nullopt;
  grid.source.lanes = static_cast<int>(source_lanes);
  grid.result.lanes = static_cast<int>(result_lanes);
  return grid;
}

int Grid::source_vector() const {
  if (!source.planar) return vector_for(cell_lanes(), {source.channels});
  return vector_for(cols.phase_gap == 1 ? cell_lanes() : 1,
                    {cols.source_phases, cols.source_step, cols.source_origin, source.sizes[2]});
}

void Grid::define(Constants& constants) const {
  constants.numbers({{"kImages", layer.n}, {"kGroups", layer.groups}});
  define_axis(constants, "Depth", depth);
  define_axis(constants, "Rows", rows);
  define_axis(constants, "Cols", cols);
  define_tensor(constants.open("Filter", "Its outer index is the output channel."), layer.w_planar,
                layer.c / layer.groups, layer.k / layer.groups, {layer.depth.taps, layer.rows.taps, layer.cols.taps});
  constants.close();
}

void Grid::open_side(Constants& constants, bool is_source) const {
  const Side& side = is_source ? source : result;
  const bool is_x = is_source != layer.backward();
  constants.open(is_source ? "Source" : "Result", is_x ? "x or its gradient." : "y or its gradient.");
  define_tensor(constants, side.planar, side.channels * layer.groups, side.channels, side.sizes);
}

Tiles::Tiles(const Grid& grid, int tile_rows, int tile_run) : rows(tile_rows), run(tile_run) {
  length = grid.cols.positions;
  across = divide_up(length, run);
  down = divide_up(grid.rows.positions, rows);
  deep = grid.depth.positions;
  images = grid.layer.n;
  if (rows > 1) return;
  // A longer line wastes less at its end, but takes in the borders between the shorter ones.
  Tiles longer = *this;
  for (const auto& [count, pitch] :
       {std::pair{&longer.down, grid.cols.pitch}, std::pair{&longer.deep, grid.slice_pitch()},
        std::pair{&longer.images, grid.image_pitch()}}) {
    longer.length += (*count - 1) * pitch;
    *count = 1;
    longer.across = divide_up(longer.length, run);
    if (longer.count() < this->count()) *this = longer;
  }
}

std::vector<Grid> grids_of(const Layer& layer) {
  constexpr int kMostUnfoldedLanes = 64;
  std::vector<Grid> grids;
  int lanes = 0;
  for (int unfolded_axes = 0; unfolded_axes <= 3; ++unfolded_axes) {
    const std::optional<Grid> tight = Grid::of(layer, unfolded_axes, 1);
    if (!tight || (unfolded_axes > 0 && tight->source.lanes > kMostUnfoldedLanes)) break;
    if (std::exchange(lanes, tight->source.lanes) == tight->source.lanes) continue;
    grids.push_back(*tight);
    // Rows that start on a vector's edge can be moved as vectors, where a run goes on across rows.
    for (int alignment = 2; (tight->result.planar || tight->source.planar) && alignment <= tight->cell_lanes();
         alignment *= 2) {
      const std::optional<Grid> aligned = Grid::of(layer, unfolded_axes, alignment);
      if (aligned && (tight->result.sizes[2] % alignment == 0 || tight->source.sizes[2] % alignment == 0) &&
          aligned->cols.pitch != grids.back().cols.pitch)
        grids.push_back(*aligned);
    }
  }
  return grids;
}

}  // namespace convrig::native::packed
