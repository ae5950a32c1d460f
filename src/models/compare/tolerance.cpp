#include "models/compare/tolerance.h"

#include <cmath>

namespace convrig::models {
namespace {

// GraphNet compares with the bounds as it prints them.
double power_to_three_digits(double exponent) { return *to_real(fmt::format("{:.2e}", std::pow(10.0, exponent))); }

}  // namespace

Bounds bounds_at(int t, ScalarType element) {
  if (!is_floating(element)) return {};
  // At t = -5 these give torch.testing's defaults.
  constexpr double kRelativeDigits[] = {3, 1.796, 5.886, 7};
  const double digits = kRelativeDigits[static_cast<size_t>(element) - static_cast<size_t>(ScalarType::f16)];
  const double rtol = power_to_three_digits(t * digits / 5);
  return {element == ScalarType::f64 ? rtol : power_to_three_digits(t), rtol};
}

std::string log_key(const Bounds& bounds) {
  return fmt::format("[all_close_atol_{:.2E}_rtol_{:.2E}]", bounds.atol, bounds.rtol);
}

}  // namespace convrig::models
