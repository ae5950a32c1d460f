#pragma once

#include <string>
#include <string_view>

namespace convrig {

/// The line without what terminals and CI systems add: colour codes, a leading timestamp, a stray byte order mark.
/// The result views `line` or `scratch`.
std::string_view without_noise(std::string_view line, std::string& scratch);
/// A command that was copied from a web page may have these for its spaces.
inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

}  // namespace convrig
