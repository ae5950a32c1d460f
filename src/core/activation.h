#pragma once

#include <cmath>

#include "core/scalar.h"

namespace convrig {

enum class Activation : int32_t { none, relu, relu6, leaky_relu, silu, gelu, hardswish };

/// In float or double. A NaN stays a NaN, so that no activation hides an output that was never written.
template <typename Real>
CONVRIG_ANYWHERE Real activate(Activation activation, Real slope, Real value) {
  const auto within_0_and_6 = [](Real v) { return v < 0 ? Real{0} : v > 6 ? Real{6} : v; };
  switch (activation) {
    case Activation::relu:
      return value < 0 ? Real{0} : value;
    case Activation::relu6:
      return within_0_and_6(value);
    case Activation::leaky_relu:
      return value < 0 ? slope * value : value;
    case Activation::silu:
      return value / (1 + std::exp(-value));
    case Activation::gelu:
      return value * (1 + std::erf(value * static_cast<Real>(M_SQRT1_2))) / 2;
    case Activation::hardswish:
      return value * within_0_and_6(value + 3) * (Real{1} / 6);
    case Activation::none:
      break;
  }
  return value;
}

}  // namespace convrig
