#pragma once

#include <convrig/plugin.h>

#include <cstdint>
#include <string_view>

namespace convrig::native {

enum class Family { stem, depthwise, grouped, unaligned, pointwise };

std::string_view name_of(Family family);

/// One axis of a convolution's forward pass.
struct Extent {
  int input = 1, output = 1, taps = 1, stride = 1, dilation = 1, pad = 0;
};

/// A 2D problem that one of the families takes. All its offsets fit an int.
struct Layer {
  Family family = Family::stem;
  convrig_direction direction = CONVRIG_FWD;
  convrig_dtype dtype = CONVRIG_BF16;
  int n = 1, c = 1, k = 1, groups = 1;
  Extent rows, cols;
  /// Whether a tensor is NCHW in a way that matters: its channels are not neighbours.
  bool x_planar = false, w_planar = false, y_planar = false;

  int element_bytes() const { return dtype == CONVRIG_F16 || dtype == CONVRIG_BF16 ? 2 : 4; }
  int taps() const { return rows.taps * cols.taps; }
  bool backward() const { return direction == CONVRIG_BWD_DATA; }
};

/// Throws an unsupported backends::Failure, with the reason, if no family takes the problem.
Layer layer_of(const convrig_problem& problem);

constexpr int divide_up(int a, int b) { return (a + b - 1) / b; }
constexpr int round_up(int a, int b) { return divide_up(a, b) * b; }
/// The least size that cuts `total` into as few parts as `most` does.
constexpr int evened(int total, int most) { return divide_up(total, divide_up(total, most)); }

}  // namespace convrig::native
