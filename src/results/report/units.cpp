#include "results/report/units.h"

#include <fmt/core.h>

#include <cmath>

namespace convrig::report {

std::string three_digits(double value) {
  const double size = std::abs(value);
  return fmt::format("{:.{}f}", value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3);
}

std::string format_time(double microseconds) {
  if (microseconds >= 999'500) return three_digits(microseconds / 1e6) + " s";
  if (microseconds >= 999.5) return three_digits(microseconds / 1e3) + " ms";
  return three_digits(microseconds) + " us";
}

}  // namespace convrig::report
