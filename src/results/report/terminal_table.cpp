#include "results/report/terminal_table.h"

#include <algorithm>
#include <numeric>

#include "support/terminal.h"

namespace convrig::report {

std::string in_tone(std::string_view text, Tone tone, bool colour) {
  constexpr const char* kCodes[] = {"", "32", "33", "1;31", "2"};
  if (!colour || tone == Tone::plain || text.empty()) return std::string(text);
  return fmt::format("\033[{}m{}\033[0m", kCodes[static_cast<size_t>(tone)], text);
}

TerminalTable::TerminalTable(std::vector<TerminalColumn> columns, size_t gap, bool colour)
    : columns_(std::move(columns)), kept_(columns_.size()), gap_(gap), colour_(colour) {
  for (TerminalColumn& column : columns_) {
    column.width = std::max(column.width, width_of(column.heading));
    const size_t least = std::max(column.least_width, width_of(column.heading));
    column.least_width = column.least_width == 0 ? column.width : std::min(least, column.width);
  }
  std::iota(kept_.begin(), kept_.end(), 0);
  const auto turn = [&](size_t i) { return std::pair(columns_[i].move_order == 0, columns_[i].move_order); };
  while (total_width(&TerminalColumn::least_width) > terminal_columns()) {
    const auto next = std::ranges::min_element(kept_, {}, turn);
    if (columns_[*next].move_order == 0) break;
    kept_.erase(next);
  }
  // Eliding is the lesser harm, and below its least width a column shrinks only if nothing else can.
  constexpr size_t kNarrowest = 10;
  const auto slack = [&](size_t i) {
    const TerminalColumn& column = columns_[i];
    const bool has_slack = column.width > column.least_width;
    return std::tuple(has_slack, has_slack && column.elides, column.is_number ? 0 : column.width);
  };
  while (total_width(&TerminalColumn::width) > terminal_columns()) {
    TerminalColumn& widest = columns_[*std::ranges::max_element(kept_, {}, slack)];
    if (widest.is_number || widest.width <= kNarrowest) break;
    --widest.width;
  }
}

size_t TerminalTable::total_width(size_t TerminalColumn::*width) const {
  size_t total = 0;
  for (const size_t i : kept_) total += (total > 0 ? gap_ : 0) + columns_[i].*width;
  return total;
}

std::string TerminalTable::headings() const {
  std::vector<GridCell> cells;
  cells.reserve(columns_.size());
  for (const TerminalColumn& column : columns_) cells.push_back({.text = column.heading, .tone = Tone::muted});
  return lines_of(cells);
}

std::string TerminalTable::row(const std::vector<GridCell>& cells) const { return lines_of(cells) + moved_line(cells); }

std::string TerminalTable::lines_of(const std::vector<GridCell>& cells) const {
  std::vector<std::string> lines;
  std::vector<size_t> ends;  // Colour codes take no room, so a line's length does not tell.
  size_t left = 0;
  for (const size_t i : kept_) {
    const TerminalColumn& column = columns_[i];
    std::vector<std::string> parts{column.elides ? elided(cells[i].text, column.width) : cells[i].text};
    if (!column.is_number && width_of(parts[0]) > column.width) parts = broken_into_lines(parts[0], column.width, true);
    lines.resize(std::max(lines.size(), parts.size()));
    ends.resize(lines.size());
    for (size_t line = 0; line < parts.size() && !parts[line].empty(); ++line) {
      const size_t width = width_of(parts[line]);
      const size_t place = column.is_number ? left + column.width - std::min(width, column.width) : left;
      const size_t start = std::max(place, ends[line] > 0 ? ends[line] + 1 : 0);
      lines[line].append(start - ends[line], ' ').append(in_tone(parts[line], cells[i].tone, colour_));
      ends[line] = start + width;
    }
    left += column.width + gap_;
  }
  return join(lines, "\n") + '\n';
}

std::string TerminalTable::moved_line(const std::vector<GridCell>& cells) const {
  constexpr std::string_view kIndent = "      ";
  const size_t room = terminal_columns() - kIndent.size();
  std::vector<std::string> lines;
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (std::ranges::count(kept_, i) > 0 || cells[i].text.empty() || cells[i].text == "-") continue;
    const std::string text = columns_[i].elides ? elided(cells[i].text, room) : cells[i].text;
    const std::string labelled = replaced(columns_[i].label, "{}", text);
    if (!lines.empty() && width_of(lines.back()) + 2 + width_of(labelled) <= room) {
      lines.back() += ", " + labelled;
    } else {
      std::ranges::move(broken_into_lines(labelled, room, true), std::back_inserter(lines));
    }
  }
  std::string text;
  for (const std::string& line : lines) text += fmt::format("{}{}\n", kIndent, in_tone(line, Tone::muted, colour_));
  return text;
}

}  // namespace convrig::report
