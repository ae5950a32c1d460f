#include "support/io/cell_numbers.h"

#include <algorithm>

#include "support/error.h"
#include "support/io/line_noise.h"
#include "support/text.h"

namespace convrig {
namespace {

bool is_all_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

// The digits, if the separators stand before each three.
std::optional<std::string> without_separators(std::string_view cell) {
  if (is_all_digits(cell)) return std::nullopt;
  std::string text(cell);
  for (const std::string_view separator : {kNoBreakSpace, {"\u202F"}, {" "}, {"'"}})
    text = replaced(text, separator, ",");
  const std::vector<std::string_view> groups = split(text, ',');
  const auto is_three = [](std::string_view group) { return group.size() == 3 && is_all_digits(group); };
  if (groups.size() < 2 || !is_all_digits(groups[0]) || groups[0].size() > 3 || groups[0][0] == '0' ||
      !std::all_of(groups.begin() + 1, groups.end(), is_three)) {
    return std::nullopt;
  }
  return join(groups, "");
}

std::optional<std::string> without_exponent(std::string_view cell, std::string_view what) {
  constexpr int64_t kMostDigits = 18;
  const size_t letter = cell.find_first_of("eE");
  if (letter == std::string_view::npos) return std::nullopt;
  const size_t point = std::min(cell.find_first_of(".,"), letter);
  const std::string_view whole = cell.substr(0, point);
  const std::string_view decimals = point < letter ? cell.substr(point + 1, letter - point - 1) : "";
  const std::string_view power = cell.substr(letter + (cell.substr(letter + 1).starts_with('+') ? 2 : 1));
  if (!is_all_digits(whole) || (point < letter && !is_all_digits(decimals)) || !is_all_digits(power))
    return std::nullopt;
  const int64_t exponent = to_integer(power).value_or(kMostDigits + 1);
  if (exponent > kMostDigits) return std::nullopt;
  const auto places = static_cast<size_t>(exponent);
  if (!decimals.empty() && decimals.size() < places) {
    throw Refusal("{} is {}, which may be rounded; show all of the column's digits, and save it again", what,
                  in_quotes(cell));
  }
  if (decimals.find_first_not_of('0', places) != std::string_view::npos) return std::nullopt;
  return fmt::format("{}{:0<{}}", whole, decimals.substr(0, places), places);
}

}  // namespace

bool has_zeros_after_comma(std::string_view cell) {
  return (cell.ends_with(",0") || cell.ends_with(",00")) && is_all_digits(cell.substr(0, cell.rfind(',')));
}

bool has_separated_thousands(std::string_view cell) { return without_separators(cell).has_value(); }

std::string plain_number(std::string_view cell, std::string_view what, bool decimal_comma) {
  if (is_all_digits(cell)) return std::string(cell);
  if (decimal_comma && has_zeros_after_comma(cell)) return std::string(cell.substr(0, cell.rfind(',')));
  if (auto number = without_exponent(cell, what)) return *std::move(number);
  // Beside decimal commas, "1,000" is one.
  if (decimal_comma && contains(cell, ",")) return std::string(cell);
  const bool has_zero_fraction = cell.ends_with(".0") || cell.ends_with(".00");
  return without_separators(has_zero_fraction ? cell.substr(0, cell.rfind('.')) : cell).value_or(std::string(cell));
}

}  // namespace convrig
