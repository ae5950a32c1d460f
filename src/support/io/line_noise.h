#pragma once

#include <string>
#include <string_view>

namespace convrig {

/// The line without what terminals and CI systems add: colour codes, a leading timestamp, a stray byte order mark.
/// The result views `line` or `scratch`.
std::string_view without_noise(std::string_view line, std::string& scratch);
/// The line without a leading "2026-01-31T10:00:00.1234567Z ", "[2026-01-31 10:00:00] " or "10:00:00 ".
std::string_view without_timestamp(std::string_view line);
/// A command that was copied from a web page may have these for its spaces.
inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

}  // namespace convrig
