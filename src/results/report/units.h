#pragma once

#include <string>

namespace convrig::report {

/// Three significant digits, without an exponent: "0.123", "12.3", "1234".
std::string three_digits(double value);
/// "3.47 us", "12.1 ms", "1.50 s".
std::string format_time(double microseconds);

}  // namespace convrig::report
