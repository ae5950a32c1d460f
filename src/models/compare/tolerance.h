#pragma once

#include <array>
#include <optional>
#include <string>

#include "models/samples/tensor.h"

namespace convrig::models {

/// GraphNet's scale of tolerances, t.
inline constexpr int kTightestTolerance = -10;
inline constexpr int kLoosestTolerance = 5;
inline constexpr int kDefaultTolerance = -3;
inline constexpr int kToleranceCount = kLoosestTolerance - kTightestTolerance + 1;

/// The dtypes that have tolerances, in the order of GraphNet's log. Any other must be equal.
inline constexpr std::array kTolerantTypes{ScalarType::f16, ScalarType::bf16, ScalarType::f32, ScalarType::f64};

/// A value is close if |target - reference| <= atol + rtol * |reference|.
struct Bounds {
  double atol = 0;
  double rtol = 0;
};

Bounds bounds_at(int t, ScalarType element);
/// "[all_close_atol_1.00E-05_rtol_1.30E-06]".
std::string log_key(const Bounds& bounds);

}  // namespace convrig::models
