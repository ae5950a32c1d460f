#include "backends/native/families/table.h"

#include <algorithm>

#include "backends/native/families/costs.h"

namespace convrig::native {
namespace {

bool has_small_groups(const Layer& layer) {
  return layer.groups > 1 && std::max(layer.c, layer.k) / layer.groups <= 64;
}

bool has_planar_image(const Layer& layer) { return layer.x_planar || layer.y_planar; }

// cuDNN reads these as they lie, and is close to the hardware's limit.
bool is_left_to_cudnn(const Layer& layer) {
  const bool wide = std::min(layer.c, layer.k) / layer.groups > (layer.taps() == 1 ? 96 : 32);
  const bool patches = layer.cols.taps > 1 && layer.cols.stride == layer.cols.taps;
  return layer.is_aligned() && wide && !patches && !has_planar_image(layer) && !has_small_groups(layer);
}

// Registers serve small filters better, up to a larger size in NHWC, where the tensor cores need a transposed copy.
constexpr int kMostTapsInNchw = 25;
constexpr int kMostTapsInNhwc = 49;

Fit toeplitz_fit(const Layer& layer) {
  const bool slides = layer.depth.stride == 1 && layer.rows.stride == 1 && layer.cols.stride == 1;
  if (!layer.is_depthwise() || layer.element_bytes() != 2 || !slides) return Fit::none;
  const bool pays = layer.taps() > (layer.x_planar ? kMostTapsInNchw : kMostTapsInNhwc);
  return pays || layer.x_planar != layer.y_planar ? Fit::raced : Fit::none;
}

Fit depthwise_fit(const Layer& layer) {
  if (!layer.is_depthwise() || layer.x_planar != layer.y_planar) return Fit::none;
  return layer.rows.taps * layer.cols.taps > kMostTapsInNhwc ? Fit::last_resort : Fit::raced;
}

Fit scatter_fit(const Layer& layer) {
  const auto [source, result] = layer.backward() ? std::pair{layer.k, layer.c} : std::pair{layer.c, layer.k};
  const bool thins = layer.groups == 1 && result <= 4 && source >= 16;
  return thins && layer.direction != CONVRIG_BWD_WEIGHT && layer.dtype != CONVRIG_F32 ? Fit::raced : Fit::none;
}

std::string_view matrix_label(const Layer& layer) {
  if (layer.is_depthwise()) return "depthwise";
  if (layer.is_stem()) return "stem";
  if (has_small_groups(layer)) return "grouped";
  return layer.is_aligned() ? "pointwise" : "unaligned";
}

Fit matrix_fit(const Layer& layer) {
  if (layer.element_bytes() != 2 || layer.is_3d() || !layer.has_int_offsets()) return Fit::none;
  // The tensor cores take the depthwise layers that registers cannot hold, as merged groups.
  if (layer.is_depthwise()) return Fit::last_resort;
  return matrix_label(layer) != "pointwise" || (layer.taps() == 1 && !is_left_to_cudnn(layer)) ? Fit::raced : Fit::none;
}

Fit packed_fit(const Layer& layer) {
  if (layer.dtype == CONVRIG_F32 || layer.is_depthwise() || is_left_to_cudnn(layer)) return Fit::none;
  // In tf32, dy is rounded before anything is added up.
  if (layer.has_bias_gradient() && layer.dtype == CONVRIG_TF32) return Fit::none;
  // Where both take a layer, the matrix family wins unless each element of the source has much to do.
  const int channels = std::min(layer.c, layer.k) / layer.groups;
  const bool pays = layer.is_stem() ? has_planar_image(layer) || layer.taps() > 49
                                    : channels * layer.taps() >= (layer.taps() == 1 ? 128 : 400);
  return pays ? Fit::raced : Fit::last_resort;
}

template <auto kData, auto kWeight>
void by_direction(const Layer& layer, const Visit& visit) {
  (layer.direction == CONVRIG_BWD_WEIGHT ? kWeight : kData)(layer, visit);
}

constexpr Family kFamilies[] = {
    {"toeplitz", toeplitz_fit, toeplitz_tilings, {kToeplitzData, kToeplitzWeight}},
    {"depthwise", depthwise_fit, depthwise_tilings, {kDepthwiseData, kDepthwiseWeight}},
    {"scatter", scatter_fit, scatter_tilings, {kScatterData}},
    {"matrix",
     matrix_fit,
     by_direction<matrix_data_tilings, matrix_weight_tilings>,
     {kMatrixData, kMatrixWeight},
     1,
     matrix_label},
    {"packed", packed_fit, by_direction<packed_data_tilings, packed_weight_tilings>, {kPackedData, kPackedWeight}, 2},
};

}  // namespace

std::span<const Family> families() { return kFamilies; }

const char* why_no_kernel(const Layer& layer) {
  if (std::any_of(std::begin(kFamilies), std::end(kFamilies),
                  [&](const Family& one) { return one.fit(layer) != Fit::none; }))
    return "its filter, stride or dilation is too large for a native kernel's tiles";
  if (is_left_to_cudnn(layer)) return "wide, aligned convolutions in NHWC are left to cuDNN";
  if (layer.is_depthwise()) return "native kernels take this depthwise layer with an input and an output of one layout";
  return layer.dtype == CONVRIG_TF32 ? "native kernels make no bias gradient in tf32"
                                     : "in f32, native kernels take depthwise layers alone";
}

}  // namespace convrig::native
