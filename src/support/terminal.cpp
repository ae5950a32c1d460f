#include "support/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "support/text.h"

namespace convrig {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

// The bytes of the first `characters`.
size_t bytes_in(std::string_view text, size_t characters) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (starts_character(text[i]) && characters-- == 0) return i;
  }
  return text.size();
}

}  // namespace

size_t terminal_columns() {
  constexpr int64_t kFewest = 60;
  constexpr int64_t kMost = 1000;
  static const size_t kColumns = [&] {
    const char* chosen = std::getenv("COLUMNS");
    int64_t columns = chosen != nullptr ? to_integer(chosen).value_or(0) : 0;
    if (winsize size{}; columns <= 0 && ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) columns = size.ws_col;
    return columns > 0 ? static_cast<size_t>(std::clamp(columns, kFewest, kMost)) : kUsualColumns;
  }();
  return kColumns;
}

size_t width_of(std::string_view text) { return static_cast<size_t>(std::ranges::count_if(text, starts_character)); }

std::string elided(std::string_view text, size_t width) {
  if (width_of(text) <= width) return std::string(text);
  const size_t tail = (width - 2) / 2;
  return std::string(text.substr(0, bytes_in(text, width - 2 - tail)))
      .append("..")
      .append(text.substr(bytes_in(text, width_of(text) - tail)));
}

std::vector<std::string> broken_into_lines(std::string_view text, size_t width, bool splits_words) {
  std::vector<std::string> lines(1);
  for (std::string_view word : split_words(text)) {
    while (!word.empty()) {
      const std::string_view part = splits_words ? word.substr(0, bytes_in(word, width)) : word;
      word.remove_prefix(part.size());
      if (!lines.back().empty() && width_of(lines.back()) + 1 + width_of(part) > width) lines.emplace_back();
      lines.back().append(lines.back().empty() ? "" : " ").append(part);
    }
  }
  return lines;
}

std::string paragraph(std::string_view lead, std::string_view text) {
  constexpr size_t kLongestReadable = 120;
  const size_t indent = width_of(lead);
  const size_t columns = std::min(terminal_columns(), kLongestReadable);
  const auto lines = broken_into_lines(text, columns - std::min(indent, columns));
  return std::string(lead) + join(lines, '\n' + std::string(indent, ' ')) + '\n';
}

}  // namespace convrig
