#include "workloads/formats/miopen/count_column.h"

#include <algorithm>

#include "support/error.h"
#include "support/io/cell_numbers.h"
#include "support/io/decoration.h"
#include "support/text.h"

namespace convrig::formats::miopen {

std::optional<CountColumn> CountColumn::of_header(std::string_view line) {
  constexpr size_t kLongestHeader = 200;
  // Every line of a long log is asked about.
  if (line.size() > kLongestHeader || line.starts_with("MIOpen(")) return std::nullopt;
  if (!contains(line, "ount") && !contains(line, "OUNT")) return std::nullopt;
  const auto names_commands = [](const std::string& key) {
    return contains(key, "command") || contains(key, "cmd") || contains(key, "shape");
  };
  const size_t mark = line.find_first_of(kDelimiters);
  CountColumn column;
  if (mark != std::string_view::npos) column.delimiter_ = line[mark];
  Cells keys = column.cells_of(line);
  // Single spaces leave only the first column certain.
  if (keys.size() == 1 && equal_ignoring_case(keys[0].substr(0, 6), "count ")) keys = {"count", keys[0].substr(6)};
  for (std::string& key : keys) key = key_of_heading(key);
  column.columns_ = keys.size();
  column.position_ = static_cast<size_t>(std::ranges::find(keys, "count") - keys.begin());
  if (column.position_ == keys.size() || std::ranges::none_of(keys, names_commands)) return std::nullopt;
  return column;
}

Cells CountColumn::cells_of(std::string_view line) const {
  if (delimiter_ != ' ') return split_cells(line, delimiter_);
  Cells cells;
  for (line = trim(line); !line.empty();) {
    const size_t end = std::min(line.find("  "), line.size());
    cells.emplace_back(line.substr(0, end));
    line = trim(line.substr(end));
  }
  return cells;
}

std::string CountColumn::spaced(std::string_view row) const {
  return delimiter_ == ' ' ? std::string(row) : join(cells_of(row), " | ");
}

int64_t CountColumn::count_in(std::string_view row) const {
  const Cells cells = cells_of(row);
  // A command below the table.
  if (delimiter_ != ' ' && cells.size() == 1) return 1;
  if (position_ == 0 && delimiter_ == ' ') {
    const std::string_view first = trim(row).substr(0, trim(row).find_first_of(" \t"));
    return is_digit(first[0]) ? parse_count(first) : 1;
  }
  if (cells.size() != columns_) throw Refusal("the row does not fit its table's columns, so its count is unknown");
  return parse_count(without_emphasis(cells[position_]), delimiter_ == ';');
}

int64_t parse_count(std::string_view cell, bool decimal_comma) {
  const int64_t count = cell.empty() ? 1 : parse_integer(plain_number(cell, "count", decimal_comma), "count");
  if (count < 1) throw Refusal("count is {}; it must be at least 1", count);
  return count;
}

bool starts_as_tallied(std::string_view line) {
  constexpr size_t kWidth = 7;
  return line.size() > kWidth + 1 && line[0] == ' ' && is_digit(line[kWidth - 1]) && line[kWidth] == ' ' &&
         line[kWidth + 1] != ' ' && to_integer(trim(line.substr(0, kWidth))).has_value();
}

}  // namespace convrig::formats::miopen
