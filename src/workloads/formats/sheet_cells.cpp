#include "workloads/formats/sheet_cells.h"

#include <algorithm>

#include "support/error.h"
#include "support/io/cell_numbers.h"
#include "support/io/csv_table.h"
#include "support/io/line_noise.h"
#include "support/text.h"

namespace convrig::formats::sheet {
namespace {

bool holds_one_number(const Cell& cell) {
  const std::string_view field = cell.field;
  return cell.is_one_axis || field == "n" || field == "c" || field == "k" || field == "groups" || field == "count";
}

bool holds_sizes(const Cell& cell) {
  const std::string_view field = cell.field;
  return !cell.is_one_axis && (field == "input" || field == "filter" || field == "stride" || field == "dilation" ||
                               field == "pad_begin" || field == "pad_end" || field == "output_pad");
}

std::string plain_direction(const std::string& text) {
  constexpr std::pair<std::string_view, std::string_view> kWords[] = {
      {"fwd", " forward fprop "},
      {"bwd_data", " bwd_data backward_data backward_input dgrad "},
      {"bwd_weight", " bwd_weight bwd_weights backward_weight backward_weights backward_filter wgrad "}};
  if (std::ranges::any_of(kWords, [&](const auto& row) { return row.first == text; })) return text;
  const std::string word = fmt::format(" {} ", key_of_heading(text));
  for (const auto& [direction, words] : kWords) {
    if (contains(words, word)) return std::string(direction);
  }
  return text;
}

// What a row's other cells show of its commas.
struct Commas {
  bool some_decimal = false;
  bool all_decimal = false;
  bool separate_thousands = false;
};

// A comma between two numbers may separate sizes, thousands or decimals.
std::string plain_sizes(const Cell& cell, const Commas& commas) {
  if (std::ranges::all_of(cell.text, [](char c) { return is_digit(c) || c == 'x'; })) return cell.text;
  const auto refuse = [&](std::string_view one) {
    throw Refusal("{} is {}, which may be one number or two; write {}, or {}", cell.heading, in_quotes(cell.text), one,
                  replaced(cell.text, ",", "x"));
  };
  std::string text = replaced(replaced(cell.text, "\u00D7", "x"), "*", "x");
  std::ranges::replace(text, 'X', 'x');
  if (commas.some_decimal && has_zeros_after_comma(text)) {
    if (!commas.all_decimal && contains(cell.field, "pad")) refuse(text.substr(0, text.find(',')));
    return plain_number(text, cell.heading, true);
  }
  std::vector<std::string> sizes;
  const std::vector<std::string_view> parts = split(text, 'x');
  for (std::string_view part : parts) {
    while (trim(part).starts_with(kNoBreakSpace)) part = trim(part).substr(kNoBreakSpace.size());
    while (trim(part).ends_with(kNoBreakSpace)) part = trim(part).substr(0, trim(part).size() - kNoBreakSpace.size());
    part = trim(part);
    if (parts.size() == 1 && has_separated_thousands(part)) {
      const size_t first_digits = part.find_first_not_of("0123456789");
      const bool is_no_list =
          contains(part, ",0") || contains(part, " 0") || !contains(", ", part.substr(first_digits, 1));
      const bool is_lopsided = cell.field == "input" && first_digits < 3 && part[first_digits] == ',';
      if (!is_no_list && is_lopsided && first_digits == 1 && !commas.separate_thousands)
        refuse(replaced(part, ",", ""));
      if (!is_no_list && is_lopsided && first_digits == 2 && commas.separate_thousands) refuse(replaced(part, ",", ""));
      if (!is_no_list && !(is_lopsided && first_digits == 1)) return text;
    }
    sizes.push_back(plain_number(part, cell.heading));
  }
  return join(sizes, "x");
}

// An unquoted 1,024 is two cells. Where the row's last cells are empty, only the zero shows that.
void refuse_split_thousands(const std::vector<Cell>& row) {
  const auto is_size = [](const Cell& cell) {
    return (holds_one_number(cell) || holds_sizes(cell)) && to_integer(cell.text);
  };
  const auto is_short = [&](const Cell& cell) { return cell.text.size() < 3 && is_size(cell); };
  for (const Cell& cell : row) {
    if (cell.text.size() != 3 || cell.text[0] != '0' || !is_size(cell)) continue;
    if (std::ranges::none_of(row, is_short)) return;  // All are padded with zeros.
    throw Refusal("{} is {}, which may be the end of a number such as 1,{}; write each without commas or leading zeros",
                  cell.heading, in_quotes(cell.text), cell.text);
  }
}

}  // namespace

void restate_cells(std::vector<Cell>& row, char delimiter) {
  if (delimiter == ',') refuse_split_thousands(row);
  Commas commas{.all_decimal = true};
  for (const Cell& cell : row) {
    if (!holds_one_number(cell) || cell.text.empty()) continue;
    const bool is_decimal = delimiter != ',' && has_zeros_after_comma(cell.text);
    commas.some_decimal = commas.some_decimal || is_decimal;
    commas.all_decimal = commas.all_decimal && is_decimal;
    commas.separate_thousands = commas.separate_thousands || has_separated_thousands(cell.text);
  }
  for (Cell& cell : row) {
    if (std::ranges::all_of(cell.text, is_digit)) continue;
    if (holds_one_number(cell)) cell.text = plain_number(cell.text, cell.heading, commas.some_decimal);
    if (holds_sizes(cell)) cell.text = plain_sizes(cell, commas);
    if (cell.field == "dir") cell.text = plain_direction(cell.text);
  }
}

}  // namespace convrig::formats::sheet
