#include "results/report/units.h"

#include <charconv>
#include <cmath>

namespace convrig::report {

std::string three_digits(double value) {
  const double size = std::abs(value);
  const int decimals = size >= 99.95 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3;
  // Several times as fast as fmt, which counts on a page of a million rows. The largest double has 309 digits.
  char text[320];
  return {text, std::to_chars(text, std::end(text), value, std::chars_format::fixed, decimals).ptr};
}

std::string format_time(double microseconds) {
  if (microseconds >= 999'500) return three_digits(microseconds / 1e6) + " s";
  if (microseconds >= 999.5) return three_digits(microseconds / 1e3) + " ms";
  return three_digits(microseconds) + " us";
}

}  // namespace convrig::report
