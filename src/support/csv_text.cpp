#include "support/csv_text.h"

#include <algorithm>

#include "support/text.h"

namespace convrig {
namespace {

// Leading apostrophes are looked past, so that guarding can be undone for any text.
bool looks_like_formula(std::string_view text) {
  const size_t first = text.find_first_not_of("' ");
  return first != std::string_view::npos && contains("=+-@\t\r", text.substr(first, 1));
}

// A quoted cell may hold tabs and line ends. Any other control character could command the terminal that shows it.
std::string without_controls(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string safe;
  for (size_t begin = 0; begin < valid.size();) {
    const size_t end = std::min(valid.find_first_of("\t\n", begin), valid.size());
    const bool is_crlf = end > begin && valid.compare(end - 1, 2, "\r\n") == 0;
    const size_t kept = is_crlf ? end - 1 : end;
    safe += printable(std::string_view(valid).substr(begin, kept - begin)) + valid.substr(kept, end + 1 - kept);
    begin = end + 1;
  }
  return safe;
}

}  // namespace

std::string csv_cell(std::string_view text) {
  std::string cell = (looks_like_formula(text) ? "'" : "") + without_controls(text);
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos && trim(cell) == cell) return cell;
  std::string enclosed = "\"";
  for (const char c : cell) enclosed.append(c == '"' ? 2 : 1, c);
  return enclosed + '"';
}

std::string_view without_formula_guard(std::string_view cell) {
  return cell.starts_with('\'') && looks_like_formula(cell) ? cell.substr(1) : cell;
}

std::string csv_row(const Record& record, std::span<const std::string_view> keys) {
  std::vector<std::string> cells;
  for (const std::string_view key : keys) {
    const Record::Value* value = record.find(key);
    const bool is_number =
        value != nullptr && (std::holds_alternative<int64_t>(*value) || std::holds_alternative<double>(*value));
    const std::string text = value != nullptr ? to_text(*value) : "";
    cells.push_back(is_number ? text : csv_cell(text));
  }
  return join(cells, ",") + '\n';
}

}  // namespace convrig
