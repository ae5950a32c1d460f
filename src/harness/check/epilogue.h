#pragma once

#include "core/activation.h"
#include "harness/check/contraction.h"

namespace convrig::check {

/// Which channel each element of a dense x or y has. In every layout, its memory is [blocks][rows][period][inner], and
/// the channel is block * period + the index within the period.
struct ChannelMap {
  struct Cursor {
    int64_t first_channel, row, in_period, in_inner;

    CONVRIG_ANYWHERE int64_t channel() const { return first_channel + in_period; }
  };

  explicit ChannelMap(const Tensor& tensor)
      : elements(tensor.elements()),
        channels(tensor.size[kGroup] * tensor.size[kChannel]),
        inner(tensor.stride[kChannel]),
        period(tensor.stride[kGroup] == inner * tensor.size[kChannel] ? channels : tensor.size[kChannel]),
        rows(elements / channels / inner) {}

  CONVRIG_ANYWHERE Cursor at(int64_t offset) const {
    const int64_t run = offset / inner;
    const int64_t row = run / period;
    const int64_t block = period == channels ? 0 : row / rows;
    return {block * period, row - block * rows, run - row * period, offset - run * inner};
  }

  CONVRIG_ANYWHERE void advance(Cursor& cursor) const {
    if (++cursor.in_inner < inner) return;
    cursor.in_inner = 0;
    if (++cursor.in_period < period) return;
    cursor.in_period = 0;
    if (++cursor.row < rows) return;
    cursor.row = 0;
    cursor.first_channel += period;
  }

  int64_t elements, channels, inner, period, rows;
};

/// result = activation(result + bias + residual). The three have one type, and a null one is left out.
struct EpiloguePass {
  Tensor result;
  ChannelMap map;
  const void* bias;
  const void* residual;
  Activation activation;
  double slope;
};

/// How many floats for each channel DeviceOps::sum_channels may use.
inline constexpr int64_t kChannelSumSplits = 256;

/// The most by which an activation can enlarge an error.
CONVRIG_ANYWHERE double steepest_slope(const EpiloguePass& pass) {
  if (pass.activation == Activation::leaky_relu) return fmax(1.0, fabs(pass.slope));
  return pass.activation == Activation::hardswish ? 1.5 : pass.activation > Activation::leaky_relu ? 1.13 : 1;
}

/// Turns the i-th sum of the reference into the fused layer's output. Libraries differ in whether they round after the
/// convolution and after each addition, so the slack is what those roundings could cost.
template <typename Type>
CONVRIG_ANYWHERE void expect_epilogue_at(const EpiloguePass& pass, const Expected& expected, int64_t i) {
  const int64_t offset = expected.offsets != nullptr ? expected.offsets[i] : i;
  const auto read = [](const void* data, int64_t at) -> double {
    return data != nullptr ? Type::read(static_cast<const typename Type::Bits*>(data)[at]) : 0;
  };
  const double sum = expected.sums[i];
  const double bias = read(pass.bias, pass.map.at(offset).channel());
  const double residual = read(pass.residual, offset);
  const double whole = sum + bias + residual;
  const double output = activate(pass.activation, pass.slope, whole);

  // Integers are rounded only once they outgrow the type's precision.
  const bool of_integers = expected.squares == nullptr;
  const auto rounding = [&](double value) {
    const double share = fabs(value) * Type::kHalfUlp;
    return of_integers && share <= expected.unit ? 0 : share + Type::kHalfTiniest;
  };
  const double first = rounding(sum);
  const double second = pass.bias != nullptr && pass.residual != nullptr
                            ? rounding(first + fmax(fabs(sum + bias), fabs(sum + residual)))
                            : 0;
  const double steepest = steepest_slope(pass);
  double slack = first + second;
  if (pass.activation >= Activation::leaky_relu) {
    // These round what they take and what they give, and libraries approximate exp and erf to a few f32 roundings.
    constexpr double kOfApproximations = 0x1p-20;
    slack = steepest * (slack + rounding(slack + fabs(whole)) + kOfApproximations * fabs(whole)) +
            fabs(output) * Type::kHalfUlp + Type::kHalfTiniest;
  }
  expected.sums[i] = output;
  expected.slack[i] = static_cast<float>(slack);
  if (of_integers) return;
  expected.squares[i] =
      static_cast<float>(steepest * steepest * (expected.squares[i] + bias * bias + residual * residual));
}

}  // namespace convrig::check
