#include "support/io/csv_table.h"

#include <algorithm>

#include "support/csv_text.h"
#include "support/error.h"
#include "support/io/decoration.h"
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

// Where a table starts with such a column, "#1" is a name, and not a row that was commented out.
bool names_rows(std::string_view key) {
  return key.empty() || key == "id" || key.starts_with("no") || contains(key, "name") || contains(key, "layer");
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
  heading = without_emphasis(heading);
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
    if (as_header(without_margin(line), is_header)) return true;
    text.remove_prefix(std::min(text.size(), line.size() + (text.substr(line.size(), 2) == "\r\n" ? 2 : 1)));
  }
  return false;
}

bool CsvTable::is_row(std::string_view line) const {
  // Blank, or the rule below a Markdown table's header.
  if (line.find_first_not_of(",;\t|\" -:+") == std::string_view::npos) return false;
  const std::string_view text = trim(line);
  const bool has_cells = text.find(delimiter_) != std::string_view::npos;
  if (!is_comment(text)) {
    const bool may_be_prose = is_after_gap_ || delimiter_ == '|';
    return has_cells || !may_be_prose || !is_prose(text) || (wrapped_ && contains(text, " -"));
  }
  if (!has_cells || text[0] != '#' || !is_digit(text[1])) return false;
  const Cells cells = split_cells(text, delimiter_);
  const auto is_number = [](const std::string& cell) { return to_integer(cell).has_value(); };
  const bool is_name = !to_integer(cells[0].substr(1)) || names_rows(keys_[0]);
  return is_name && (cells.size() >= keys_.size() || std::ranges::count_if(cells, is_number) > 2);
}

Joint CsvTable::joint_of(std::string_view line, std::string_view next) const {
  if (wrapped_) {
    const auto is_whole = [&](std::string_view row) { return split_cells(row, delimiter_).size() == keys_.size(); };
    if (keys_.size() > 1 && is_whole(next) && is_whole(line)) return Joint::none;
    const std::string_view delimiter(&delimiter_, 1);
    const Joint joint = wrapped_(replaced(line, delimiter, " | "), trim(replaced(next, delimiter, " | ")));
    if (joint != Joint::none) return joint;
  }
  const auto delimiters = [&](std::string_view text) {
    return static_cast<size_t>(std::ranges::count(text, delimiter_));
  };
  if (keys_.size() == 1 || is_comment(next) || delimiters(next) + 1 >= keys_.size()) return Joint::none;
  // A line of sizes that has no more cells than this one lacks.
  const bool has_sizes = std::ranges::any_of(next, is_digit) && !(wrapped_ && contains(next, " -"));
  const bool has_cells = delimiters(next) > 0 || next.find_first_not_of("0123456789x") == std::string_view::npos;
  const bool fits = split_cells(line, delimiter_).size() + split_cells(next, delimiter_).size() <= keys_.size() + 1;
  return has_sizes && has_cells && fits ? Joint::doubtful : Joint::none;
}

void CsvTable::read_row(std::string_view line) {
  cells_.clear();
  is_after_gap_ = false;
  is_certain_ = true;
  quote_is_open_ = append_cells(line, delimiter_, false, cells_);
  if (!quote_is_open_) {
    row_ = line;
    is_certain_ = join_wrapped(input_, std::bind_front(&CsvTable::joint_of, this), row_);
    if (input_.line_number() != line_) cells_ = split_cells(row_, delimiter_);
  }
  for (size_t size = line.size(); quote_is_open_;) {
    auto more = input_.next_line();
    if (!more) return;
    if (!has_margins_) more = input_.whole_line();
    if ((size += more->size() + 1) > Input::kMaxLineBytes) return input_.give_up_on_long_line(line_);
    cells_.back() += '\n';
    quote_is_open_ = append_cells(*more, delimiter_, true, cells_);
  }
  if (delimiter_ != '|') return;
  for (std::string& cell : cells_) cell = std::string(without_emphasis(cell));
}

bool CsvTable::next() {
  while (const auto line = input_.next_line()) {
    line_ = input_.line_number();
    // Rows hold numbers, so most are spared the search for a header.
    const bool may_be_header = keys_.empty() || std::count_if(line->begin(), line->end(), is_digit) < 6;
    // Below a header without a margin, what looks like one is the start of a first cell.
    const std::string_view row = has_margins_ || line->empty() ? *line : input_.whole_line();
    const bool is_prompt = row.size() > line->size() && line->find(delimiter_) == std::string_view::npos && !wrapped_;
    is_after_gap_ = is_after_gap_ || trim(*line).empty();
    if (auto header = may_be_header ? as_header(*line, is_header_) : std::nullopt) {
      std::tie(keys_, delimiter_) = *std::move(header);
      has_margins_ = !input_.margin().empty();
      is_after_gap_ = false;
    } else if (!keys_.empty() && !is_prompt && is_row(row)) {
      read_row(row);
      return true;
    }
  }
  return false;
}

Record CsvTable::record() const {
  if (quote_is_open_) throw Refusal("a quoted cell is never closed");
  if (!is_certain_) throw Refusal("{}", kDoubtfulWrap);
  const auto filled = std::find_if(cells_.rbegin(), cells_.rend(), [](const auto& cell) { return !cell.empty(); });
  const bool too_many = static_cast<size_t>(cells_.rend() - filled) > keys_.size();
  if (too_many || (cells_.size() < keys_.size() && input_.line_is_unfinished())) {
    throw Refusal("the row has {}, and the header has {}", counted(std::ssize(cells_), "cell"), keys_.size());
  }
  Record record;
  for (size_t i = 0; i < std::min(cells_.size(), keys_.size()); ++i) {
    std::string cell(without_formula_guard(cells_[i]));
    const std::string_view key = keys_[i];
    if (delimiter_ != ',' && holds_real_numbers(key)) std::replace(cell.begin(), cell.end(), ',', '.');
    const bool is_text = key == "name" || key == "library";
    if (!is_text) cell.resize(without_zero_fraction(cell).size());
    record.add(key, std::move(cell));
  }
  return record;
}

}  // namespace convrig
