#pragma once

#include <string>
#include <string_view>
#include <vector>

// Laying out printable text for a terminal. Widths are in characters.
namespace convrig {

inline constexpr size_t kUsualColumns = 80;

/// $COLUMNS, else the width of stdout's terminal, else kUsualColumns.
size_t terminal_columns();

size_t width_of(std::string_view text);
/// Without its middle, if it is too wide: names differ most at their ends.
std::string elided(std::string_view text, size_t width);
/// The words in lines of at most `width`. A longer word, such as a path, is split only if `splits_words`.
std::vector<std::string> broken_into_lines(std::string_view text, size_t width, bool splits_words = false);
/// Lines that fit the terminal, each with its line end. The first starts with `lead`, and the others are indented as
/// far.
std::string paragraph(std::string_view lead, std::string_view text);

}  // namespace convrig
