#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/activation.h"
#include "support/names.h"

namespace convrig {

enum class Direction { fwd, bwd_data, bwd_weight };
enum class Dtype { f64, f32, tf32, f16, bf16, i8, f8e4m3, f8e5m2 };
enum class Layout { nchw, nhwc, gnhwc };

template <>
inline constexpr auto kNames<Direction> = std::to_array<std::string_view>({"fwd", "bwd_data", "bwd_weight"});
template <>
inline constexpr auto kNames<Dtype> = std::to_array<std::string_view>({"f64", "f32", "tf32", "f16", "bf16", "i8",
                                                                       "f8e4m3", "f8e5m2"});
template <>
inline constexpr auto kNames<Layout> = std::to_array<std::string_view>({"nchw", "nhwc", "gnhwc"});
template <>
inline constexpr auto kNames<Activation> = std::to_array<std::string_view>({"none", "relu", "relu6", "leaky_relu",
                                                                            "silu", "gelu", "hardswish"});

inline constexpr std::array kDirections{Direction::fwd, Direction::bwd_data, Direction::bwd_weight};
inline constexpr int kMaxRank = 3;

/// A dtype's name, or a spelling from elsewhere such as fp16 or float32. Throws a Refusal that names `what`.
Dtype parse_dtype(std::string_view text, std::string_view what);
/// A layout's name at any rank: ncw, nhwc, ndhwc. Throws a Refusal that names `what`.
Layout parse_layout(std::string_view text, std::string_view what);

/// One spatial axis of a layer's forward pass.
struct Axis {
  int64_t input = 1;
  int64_t filter = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
  int64_t output_pad = 0;  ///< Transposed layers only.

  /// How many input positions the dilated filter spans.
  int64_t span() const { return dilation * (filter - 1) + 1; }
  bool operator==(const Axis&) const = default;
};

/// What follows a layer's convolution: y = activation(convolution + bias + residual). In bwd_weight, a bias means that
/// its gradient is made too.
struct Epilogue {
  bool bias = false;
  bool residual = false;
  Activation activation = Activation::none;
  double slope = 0;  ///< Of leaky_relu.
  /// It belongs to x, since this is the ordinary convolution that computes a transposed layer. No record has this.
  bool on_input = false;

  bool empty() const { return !bias && !residual && activation == Activation::none; }
  /// The part of a layer's epilogue that a direction has.
  Epilogue in(Direction dir) const {
    return dir == Direction::fwd ? *this : Epilogue{.bias = bias && dir == Direction::bwd_weight};
  }
  bool operator==(const Epilogue&) const = default;
};

/// One convolution in one direction. The sizes describe the layer's forward pass; c and k are totals over all groups.
/// Arithmetic on a problem is safe from overflow once validate() has accepted it.
struct Problem {
  Direction dir = Direction::fwd;
  Dtype dtype = Dtype::f32;
  Layout layout = Layout::nchw;
  Layout filter_layout = Layout::nchw;
  Layout out_layout = Layout::nchw;
  int64_t n = 1;
  int64_t c = 1;
  int64_t k = 1;
  int64_t groups = 1;
  bool transposed = false;
  std::vector<Axis> axes;  ///< Outermost first.
  Epilogue epilogue;

  int rank() const { return static_cast<int>(axes.size()); }
  void set_layouts(Layout all) { layout = filter_layout = out_layout = all; }
  bool has_mixed_layouts() const { return filter_layout != layout || out_layout != layout; }
  bool has_asymmetric_pad() const;
  bool is_fused() const { return !epilogue.empty(); }
  /// The layer's output size along one of its axes.
  int64_t output(const Axis& axis) const;
  /// One field of every axis: along(&Axis::stride).
  std::vector<int64_t> along(int64_t Axis::*field) const;
  std::vector<int64_t> outputs() const;

  int64_t input_elements() const;
  int64_t filter_elements() const;
  int64_t output_elements() const;

  bool operator==(const Problem&) const = default;
};

struct ProblemHash {
  size_t operator()(const Problem& problem) const;
};

/// Throws a Refusal that says why, unless this is a convolution whose sizes fit 64-bit arithmetic.
void validate(const Problem& problem);

/// Multiplications and additions, padding included: the same in all three directions.
double flops(const Problem& problem);
/// Its tensors, each once.
double bytes(const Problem& problem);
int64_t element_bytes(Dtype dtype);

/// "+bias +residual relu".
std::string describe(const Epilogue& epilogue);
/// The sizes and the epilogue, without what is usual: "n32 64>128 56x56 f3x3 s2 p1 g32 +bias relu".
std::string describe_shape(const Problem& problem);
/// "nhwc", or those of input, filter and output where they differ: "nchw/nchw/nhwc".
std::string describe_layouts(const Problem& problem);
/// "fwd bf16 nhwc n32 64>128 56x56 f3x3 s2 p1".
std::string describe(const Problem& problem);

}  // namespace convrig
