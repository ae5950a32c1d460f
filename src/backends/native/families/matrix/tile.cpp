#include "backends/native/families/matrix/tile.h"

#include <algorithm>
#include <cmath>

namespace convrig::native {
namespace {

// As in tile.cuh.
constexpr int kMostLoadsInFlight = 36;

// The bytes of the tile that lie together in the tensor, and whether the next run follows at once.
std::pair<double, bool> run_of(const Tile& tile) {
  const View& view = tile.view;
  const int cols = std::min(tile.box.cols * tile.col_spacing, view.plane > 0 ? view.plane : view.width);
  const bool whole_rows = cols == view.width && tile.row_spacing == 1;
  const int pixels = cols * (whole_rows ? std::min(tile.box.rows, view.height) : 1);
  if (view.planar() || tile.form == Tile::Form::planar) return {2.0 * pixels, false};
  const int channels = tile.slice_lanes >= view.group_width ? tile.slices * view.group_width : tile.slice_lanes;
  if (channels >= view.channels) return {2.0 * pixels * view.channels, true};
  return {2.0 * channels, channels % 16 == 0 && view.channels % 16 == 0};
}

int loads_of(const Tile& tile) {
  return tile.box.cells() * (tile.form == Tile::Form::unfolded ? tile.unfolded_lanes : tile.lanes()) / tile.vector;
}

}  // namespace

View View::of(int images, int channels, int height, int width, int group_width, bool planar) {
  const int pixels = height * width;
  if (planar && channels > 1 && pixels > 1) {
    return {images, height, width, channels, group_width, channels * pixels, width, 1, pixels};
  }
  return {images, height, width, channels, group_width, channels * pixels, width * channels, channels, 1};
}

View View::flattened() const {
  View flat = *this;
  flat.images = flat.height = 1;
  flat.width = images * height * width;
  flat.plane = planar() ? height * width : 0;
  return flat;
}

int Tile::channel_vector() const { return vector_for(8, {view.channels, view.group_width, slice_lanes}); }

int Tile::pixel_vector() const { return vector_for(8, {box.cols, view.plane > 0 ? view.plane : view.width}); }

void Tile::lay_out_by_cell(int spare_cells) {
  col_pitch = bank_pitch(lanes());
  row_pitch = round_up(box.cols, col_step) * col_pitch;
  image_pitch = box.rows * row_pitch;
  size = box.images * image_pitch + spare_cells * col_pitch;
}

void Tile::lay_out_by_lane(int spare_cells) {
  form = Form::planar;
  vector = pixel_vector();
  col_pitch = 1;
  row_pitch = box.cols;
  image_pitch = box.rows * row_pitch;
  lane_pitch = bank_pitch(box.cells() + spare_cells);
  size = lanes() * lane_pitch;
}

void Tile::choose_loader(int first_col, int cols_between) {
  vector = view.planar() ? 1 : channel_vector();
  form = vector > 1 ? Form::copied : Form::gathered;
  const int line = view.plane > 0 ? view.plane : view.width;
  if (view.planar() && col_spacing == 1 && line % 2 == 0 && cols_between % 2 == 0) {
    vector = 2;
    lead = first_col & 1;
  }
}

void Tile::add_moves(ResourceUse& use, double times, bool is_loaded) const {
  const auto [run, aligned] = run_of(*this);
  const bool unfolded = form == Form::unfolded;
  const int channels =
      unfolded ? view.channels : std::min(slices * std::min(slice_lanes, view.group_width), view.channels);
  const int cols = std::min(box.cols * (view.planar() || unfolded ? col_spacing : 1), view.width);
  const double bytes = 2.0 * box.images * std::min(box.rows, view.height) * cols * channels;
  use.bytes += times * bytes * (aligned ? 1 : (run + 24) / run);
  const double lines = times * bytes / run * (aligned ? std::ceil(run / 128) : run / 128 + 0.8);
  use.lines += lines;
  if (is_loaded && (passes_through_registers() || vector < 8)) use.cached_lines += lines;

  const double requests = loads_of(*this) / 32.0;
  const double stored = box.cells() * lanes() / 64.0;
  const double lines_per_request =
      passes_through_registers() ? 1 + std::max(32.0 * vector / box.cols, 32.0 * col_spacing * view.col_stride / 64)
                                 : 1 + 64.0 * vector / std::min(run, 128.0);
  use.wavefronts += times * (requests * lines_per_request + stored);
  use.instructions += times * requests * (passes_through_registers() ? 7 : form == Form::planar ? 10 : 18);
}

int Tile::waits(int threads) const {
  return passes_through_registers() ? divide_up(loads_of(*this), threads * (kMostLoadsInFlight - 4)) : 0;
}

void Tile::define(Constants& constants, std::string_view name, std::string_view comment, int at) const {
  constants.open(name, comment)
      .numbers({{"kImages", view.images},
                {"kHeight", view.height},
                {"kWidth", view.width},
                {"kChannels", view.channels},
                {"kGroupWidth", view.group_width}})
      .numbers({{"kImageStride", view.image_stride},
                {"kRowStride", view.row_stride},
                {"kColStride", view.col_stride},
                {"kChannelStride", view.channel_stride}})
      .numbers({{"kTileImages", box.images},
                {"kTileRows", box.rows},
                {"kTileCols", box.cols},
                {"kSlices", slices},
                {"kSliceLanes", slice_lanes}})
      .numbers({{"kPlane", view.plane},
                {"kRowSpacing", row_spacing},
                {"kColSpacing", col_spacing},
                {"kColStep", col_step},
                {"kVector", vector},
                {"kLead", lead}})
      .numbers({{"kImagePitch", image_pitch},
                {"kRowPitch", row_pitch},
                {"kColPitch", col_pitch},
                {"kLanePitch", lane_pitch}})
      .numbers({{"kAt", at}, {"kSize", size}})
      .flags({{"kPlanar", form == Form::planar},
              {"kGathered", passes_through_registers()},
              {"kUnfolded", form == Form::unfolded}})
      .close();
}

}  // namespace convrig::native
