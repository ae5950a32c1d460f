#pragma once

#include <convrig/plugin.h>

#include <cstdint>

namespace convrig::native {

/// One axis of a convolution's forward pass.
struct Extent {
  int input = 1, output = 1, taps = 1, stride = 1, dilation = 1, pad = 0;

  bool operator==(const Extent&) const = default;
};

/// A problem in the terms of the families. Each of its sizes fits an int.
struct Layer {
  convrig_direction direction = CONVRIG_FWD;
  convrig_dtype dtype = CONVRIG_BF16;
  int n = 1, c = 1, k = 1, groups = 1;
  Extent rows, cols;
  /// Whether a tensor is NCHW in a way that matters: its channels are not neighbours.
  bool x_planar = false, w_planar = false, y_planar = false;
  Extent depth;
  bool bias = false, residual = false;
  convrig_activation activation = CONVRIG_NO_ACTIVATION;
  float slope = 0;

  int element_bytes() const { return dtype == CONVRIG_F16 || dtype == CONVRIG_BF16 ? 2 : 4; }
  int taps() const { return depth.taps * rows.taps * cols.taps; }
  bool backward() const { return direction == CONVRIG_BWD_DATA; }
  bool is_fused() const { return bias || residual || activation != CONVRIG_NO_ACTIVATION; }
  bool has_bias_gradient() const { return bias && direction == CONVRIG_BWD_WEIGHT; }
  bool is_depthwise() const { return c == groups && k == groups; }
  bool is_stem() const { return groups == 1 && c <= 4 && !is_depthwise(); }
  bool is_aligned() const { return c / groups % 8 == 0 && k / groups % 8 == 0; }
  bool is_3d() const { return depth.input != 1 || depth.output != 1 || depth.taps != 1 || depth.pad != 0; }
  int64_t x_elements() const { return int64_t{n} * c * depth.input * rows.input * cols.input; }
  int64_t y_elements() const { return int64_t{n} * k * depth.output * rows.output * cols.output; }
  int64_t source_elements() const { return backward() ? y_elements() : x_elements(); }
  int64_t result_elements() const { return backward() ? x_elements() : y_elements(); }
  double image_bytes() const { return static_cast<double>(x_elements() + y_elements()) * element_bytes(); }
  int64_t w_elements() const { return int64_t{k} * (c / groups) * taps(); }
  /// Whether every offset into its tensors fits an int, even from a tile that reaches past their ends.
  bool has_int_offsets() const;
};

/// Throws an unsupported backends::Failure, with the reason, for a problem that no Layer can state.
Layer layer_of(const convrig_problem& problem);

constexpr int divide_up(int a, int b) { return (a + b - 1) / b; }
constexpr int round_up(int a, int b) { return divide_up(a, b) * b; }
/// The least size that cuts `total` into as few parts as `most` does.
constexpr int evened(int total, int most) { return divide_up(total, divide_up(total, most)); }

}  // namespace convrig::native
