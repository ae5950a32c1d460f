#include "support/io/csv_table.h"

#include <algorithm>

#include "support/csv_text.h"
#include "support/error.h"
#include "support/text.h"

namespace convrig {
namespace {

constexpr int kMostLinesAboveHeader = 200;
constexpr size_t kLongestHeader = size_t{64} << 10;

// Adds a line's cells. If `open`, the line goes on with the last cell. Returns whether a quote is open at its end.
bool append_cells(std::string_view line, char delimiter, bool open, Cells& cells) {
  for (;;) {
    if (!open) {
      cells.emplace_back();
      while (!line.empty() && line[0] == ' ') line.remove_prefix(1);
      open = line.starts_with('"');
      if (open) line.remove_prefix(1);
    }
    std::string& cell = cells.back();
    while (open) {
      const size_t quote = line.find('"');
      cell += line.substr(0, quote);
      if (quote == std::string_view::npos) return true;
      line.remove_prefix(quote + 1);
      open = line.starts_with('"');
      if (open) {
        cell += '"';
        line.remove_prefix(1);
      }
    }
    const size_t end = line.find(delimiter);
    cell += trim(line.substr(0, end));
    if (end == std::string_view::npos) return false;
    line.remove_prefix(end + 1);
  }
}

// The header's keys and delimiter, if the line is one. Of the delimiters that fit, the one that gives most columns.
std::optional<std::pair<Cells, char>> as_header(std::string_view line, CsvTable::IsHeader is_header) {
  std::optional<std::pair<Cells, char>> header;
  if (line.size() > kLongestHeader) return header;
  for (const char delimiter : kDelimiters) {
    if (delimiter != ',' && line.find(delimiter) == std::string_view::npos) continue;
    Cells keys = split_cells(line, delimiter);
    for (std::string& key : keys) key = key_of_heading(key);
    if (is_header(keys) && (!header || keys.size() > header->first.size())) header = {std::move(keys), delimiter};
  }
  return header;
}

// Blank, a comment, or the rule below a Markdown table's header.
bool holds_no_data(std::string_view line) {
  const size_t first = line.find_first_not_of(",;\t|\" -:");
  return first == std::string_view::npos || is_comment(trim(line));
}

bool holds_real_numbers(std::string_view key) {
  return key.ends_with("_us") || key.ends_with("_ms") || key.starts_with("max_") || key.starts_with("speedup") ||
         key == "tflops" || key == "gbps" || key == "layer_distance";
}

}  // namespace

Cells split_cells(std::string_view line, char delimiter) {
  Cells cells;
  append_cells(line, delimiter, false, cells);
  return cells;
}

bool is_comment(std::string_view text) {
  for (const std::string_view error : {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}) {
    if (text.starts_with(error)) return false;
  }
  return text.starts_with('#') || text.starts_with("//") || text.starts_with("```");
}

std::string key_of_heading(std::string_view heading) {
  if (heading.starts_with('#')) heading.remove_prefix(1);
  std::string key = to_lower(trim(heading));
  std::replace(key.begin(), key.end(), ' ', '_');
  std::replace(key.begin(), key.end(), '-', '_');
  return key;
}

std::string_view without_zero_fraction(std::string_view cell) {
  // Three zeros could be a thousand, as in "1.000".
  for (const std::string_view zeros : {".0", ".00"}) {
    const std::string_view whole = cell.substr(0, cell.size() - std::min(cell.size(), zeros.size()));
    if (cell.ends_with(zeros) && to_integer(whole)) return whole;
  }
  return cell;
}

bool CsvTable::shows_in(std::string_view text, IsHeader is_header) {
  for (int i = 0; i < kMostLinesAboveHeader && !text.empty(); ++i) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    if (as_header(line, is_header)) return true;
    text.remove_prefix(std::min(text.size(), line.size() + (text.substr(line.size(), 2) == "\r\n" ? 2 : 1)));
  }
  return false;
}

void CsvTable::read_row(std::string_view line) {
  cells_.clear();
  quote_is_open_ = append_cells(line, delimiter_, false, cells_);
  for (size_t size = line.size(); quote_is_open_;) {
    const auto more = input_.next_line();
    if (!more) return;
    if ((size += more->size() + 1) > Input::kMaxLineBytes) return input_.give_up_on_long_line(line_);
    cells_.back() += '\n';
    quote_is_open_ = append_cells(*more, delimiter_, true, cells_);
  }
}

bool CsvTable::next() {
  while (const auto line = input_.next_line()) {
    line_ = input_.line_number();
    // Rows hold numbers, so most are spared the search for a header.
    const bool may_be_header = keys_.empty() || std::count_if(line->begin(), line->end(), is_digit) < 6;
    if (auto header = may_be_header ? as_header(*line, is_header_) : std::nullopt) {
      std::tie(keys_, delimiter_) = *std::move(header);
    } else if (!keys_.empty() && !holds_no_data(*line)) {
      read_row(*line);
      return true;
    }
  }
  return false;
}

Record CsvTable::record() const {
  if (quote_is_open_) throw Refusal("a quoted cell is never closed");
  const auto filled = std::find_if(cells_.rbegin(), cells_.rend(), [](const auto& cell) { return !cell.empty(); });
  const bool too_many = static_cast<size_t>(cells_.rend() - filled) > keys_.size();
  if (too_many || (cells_.size() < keys_.size() && input_.line_is_unfinished())) {
    throw Refusal("the row has {}, and the header has {}", counted(std::ssize(cells_), "cell"), keys_.size());
  }
  Record record;
  for (size_t i = 0; i < std::min(cells_.size(), keys_.size()); ++i) {
    std::string cell(without_formula_guard(cells_[i]));
    if (holds_real_numbers(keys_[i]) && delimiter_ != ',') std::replace(cell.begin(), cell.end(), ',', '.');
    const bool is_text = keys_[i] == "name" || keys_[i] == "library";
    record.add_text(keys_[i], is_text ? cell : without_zero_fraction(cell));
  }
  return record;
}

}  // namespace convrig
