#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace convrig {

constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

/// The text with each `from`, which is not empty, as `to`.
std::string replaced(std::string_view text, std::string_view from, std::string_view to);
/// What follows the first `mark`, trimmed; nothing if the text has none.
std::optional<std::string_view> text_after(std::string_view text, std::string_view mark);

/// The parts between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The runs of characters between white space.
std::vector<std::string_view> split_words(std::string_view text);

template <typename Strings>
std::string join(const Strings& parts, std::string_view separator) {
  std::string joined;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) joined += separator;
    joined += part;
    first = false;
  }
  return joined;
}

/// "[1, 1000]": a list as Python writes it.
std::string bracketed(const std::vector<int64_t>& values);

/// The whole text as a decimal integer, or nothing.
std::optional<int64_t> to_integer(std::string_view text);
/// The whole text as a finite number, or nothing. The locale plays no part.
std::optional<double> to_real(std::string_view text);
/// No measurement here is better than six digits, and more would only clutter the output. Nothing if it is not finite.
std::optional<double> six_digits(std::optional<double> value);
/// As to_integer, but throws a Refusal that names `what`.
int64_t parse_integer(std::string_view text, std::string_view what);

/// Valid UTF-8: each byte that is not becomes U+FFFD.
std::string valid_utf8(std::string_view text);
/// Safe for a terminal: control characters and invalid bytes are written as \xNN.
std::string printable(std::string_view text);
/// A user's text inside a message: quoted, printable, and cut if it is long.
std::string in_quotes(std::string_view text);
/// "1 problem", "2 problems".
std::string counted(int64_t count, std::string_view noun);

}  // namespace convrig
