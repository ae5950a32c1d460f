#pragma once

#include <string>
#include <vector>

#include "results/report/view.h"

namespace convrig::report {

/// The text in its tone's colour, if `colour`.
std::string in_tone(std::string_view text, Tone tone, bool colour);

struct TerminalColumn {
  std::string heading;
  size_t width = 0;  ///< Enough for any cell, or for the usual one.
  bool is_number = false;
  size_t least_width = 0;  ///< If it is not 0, the column may shrink to this, and longer cells take several lines.
  bool elides = false;     ///< Longer cells lose their middles instead.
  /// If it is not 0, the column may move to a line below each row. The lowest moves first.
  int move_order = 0;
  std::string label = "{}";  ///< How a cell is written there.
};

/// Fits columns into the terminal's width, and loses no cell in doing so. Cells must be printable.
class TerminalTable {
 public:
  TerminalTable(std::vector<TerminalColumn> columns, size_t gap, bool colour);

  std::string headings() const;
  /// One or more lines.
  std::string row(const std::vector<GridCell>& cells) const;

 private:
  size_t total_width(size_t TerminalColumn::*width) const;
  std::string lines_of(const std::vector<GridCell>& cells) const;
  std::string moved_line(const std::vector<GridCell>& cells) const;

  std::vector<TerminalColumn> columns_;
  std::vector<size_t> kept_;
  size_t gap_;
  bool colour_;
};

}  // namespace convrig::report
