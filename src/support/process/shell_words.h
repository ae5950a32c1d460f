#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace convrig::process {

/// A line that a POSIX shell reads back as exactly these words.
std::string shell_line(const std::vector<std::string>& words);
/// The words of a line, with a shell's quotes and backslashes but no expansion. Nothing if a quote is left open.
std::optional<std::vector<std::string>> shell_words(std::string_view line);

}  // namespace convrig::process
