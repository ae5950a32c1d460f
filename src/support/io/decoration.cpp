#include "support/io/decoration.h"

#include <algorithm>

#include "support/io/line_noise.h"
#include "support/text.h"

namespace convrig {
namespace {

// Each of these takes a line that is not empty, and gives the length of one piece of its margin, or 0.

constexpr size_t kLongestPrefix = 160;
constexpr size_t kNoPosition = std::string_view::npos;

size_t with_space_after(std::string_view line, size_t length) {
  return length == line.size() ? length : line[length] == ' ' ? length + 1 : 0;
}

// Spaces, and then a quotation mark, a bare prompt, a bullet, or the number of a list's item or of a task.
size_t mark_length(std::string_view line) {
  size_t at = 0;
  while (at < line.size() && line[at] == ' ') ++at;
  if (at == line.size()) return 0;
  const char mark = line[at];
  if (mark == '>') return std::max(at + 1, with_space_after(line, at + 1));
  if (mark == '&' && line.substr(at).starts_with("&gt;")) return std::max(at + 4, with_space_after(line, at + 4));
  if (mark == '$') return with_space_after(line, at + 1);
  if (mark == '%' || mark == '+' || mark == '*' || mark == '-')
    return at + 1 < line.size() ? with_space_after(line, at + 1) : 0;
  constexpr size_t kMostDigits = 5;
  size_t end = at;
  while (end < line.size() && end - at < kMostDigits && is_digit(line[end])) ++end;
  return end > at && end + 1 < line.size() && (line[end] == ':' || line[end] == '.') ? with_space_after(line, end + 1)
                                                                                     : 0;
}

// "[rank0]: ", "[3] ", "[1,0]<stdout>:", "[2026-01-31 10:00:00 INFO] " or "[me@host folder]$ ", but no list of numbers.
size_t bracket_length(std::string_view line) {
  const size_t close = line.substr(0, kLongestPrefix).find(']');
  if (close == kNoPosition || close == 1) return 0;
  const std::string_view inside = line.substr(1, close - 1);
  const std::string_view rest = line.substr(close + 1);
  for (const std::string_view stream : {"<stdout>:", "<stderr>:"}) {
    if (rest.starts_with(stream)) return close + 1 + stream.size();
  }
  const bool is_date = inside.size() > 9 && inside[4] == '-' && inside[7] == '-';
  const bool is_label = is_letter(inside[0]) && inside.find_first_of(",\"'[") == kNoPosition;
  if (!is_date && !is_label && !to_integer(inside)) return 0;
  if (rest.starts_with('$') || rest.starts_with('#')) return with_space_after(line, close + 2);
  if (rest.starts_with(':')) return std::max(close + 2, with_space_after(line, close + 2));
  return rest.starts_with('[') && is_label ? close + 1 : rest.starts_with(' ') ? close + 2 : 0;
}

// "Jan 31 10:00:00 host program[7]: ".
size_t syslog_length(std::string_view line) {
  constexpr size_t kDateLength = 15;
  const bool has_time = line.size() > kDateLength && line[9] == ':' && line[12] == ':' && is_digit(line[5]);
  if (!has_time || !contains("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec ", line.substr(0, 4))) return 0;
  const size_t colon = line.substr(0, kLongestPrefix).find(':', kDateLength);
  const bool has_tag = colon != kNoPosition && split_words(line.substr(kDateLength, colon - kDateLength)).size() == 2;
  return has_tag ? with_space_after(line, colon + 1) : 0;
}

// "me@host:~/folder$ ", "PS C:\folder> ", "service-1  | ", "INFO:root:", or glog's "E0131 10:00:00.1 7 file.cc:9] ".
size_t named_length(std::string_view line) {
  const auto is_in_name = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '.'; };
  const auto end = static_cast<size_t>(std::find_if_not(line.begin(), line.end(), is_in_name) - line.begin());
  if (end == 0 || end == line.size()) return 0;
  const char after = line[end];
  if (after != '@' && after != ' ' && after != ':') return 0;
  const std::string_view word = line.substr(0, end);
  const std::string_view start = line.substr(0, kLongestPrefix);
  if (after == '@') {
    const size_t mark = start.find_first_of("$#%,\"");
    return mark != kNoPosition && contains("$#%", start.substr(mark, 1)) ? with_space_after(line, mark + 1) : 0;
  }
  if (word == "PS" || (end == 1 && line.substr(1, 2) == ":\\")) return start.find('>') + 1;
  if (word == "INFO" || word == "DEBUG" || word == "WARNING" || word == "ERROR") {
    const size_t next = after == ':' ? start.find_first_of(": ,\"", end + 1) : kNoPosition;
    return next != kNoPosition && line[next] == ':' ? next + 1 : end + 1;
  }
  if (after != ' ') return 0;
  if (const size_t length = end == 3 ? syslog_length(line) : 0) return length;
  if (word == "..." || (word == "E" && line.substr(1, 3) == "   ")) return end + 1;
  if (end == 5 && contains("IWEF", word.substr(0, 1)) && to_integer(word.substr(1))) {
    const size_t close = start.find("] ");
    return close != kNoPosition ? close + 2 : 0;
  }
  const bool is_numbered = end > 2 && is_digit(word.back()) && (word[end - 2] == '-' || word[end - 2] == '_');
  const size_t bar = is_numbered ? line.find_first_not_of(' ', end) : kNoPosition;
  return bar != kNoPosition && line[bar] == '|' ? with_space_after(line, bar + 1) : 0;
}

// "(Worker pid=7) ", or a virtual environment's name before a prompt.
size_t parenthesis_length(std::string_view line) {
  const size_t close = line.substr(0, kLongestPrefix).find(") ");
  if (close == kNoPosition || close + 2 == line.size()) return 0;
  const std::string_view rest = line.substr(close + 2);
  const bool prompt_follows = rest.starts_with("$ ") || contains(rest.substr(0, rest.find(' ')), "@");
  return prompt_follows || contains(line.substr(0, close), "pid=") ? close + 2 : 0;
}

size_t piece_length(std::string_view line) {
  if (is_letter(line[0]) || line[0] == '.') return named_length(line);
  if (line[0] == '[') return bracket_length(line);
  return line[0] == '(' ? parenthesis_length(line) : mark_length(line);
}

}  // namespace

std::string_view without_margin(std::string_view line) {
  constexpr int kMostPieces = 32;
  for (int i = 0; i < kMostPieces && !line.empty(); ++i) {
    const size_t length = piece_length(line);
    if (length == 0) break;
    line = without_timestamp(line.substr(length));
  }
  return line;
}

bool is_code_fence(std::string_view line) {
  line = trim(line);
  if (!line.starts_with("```") && !line.starts_with("~~~")) return false;
  const std::string_view language = trim(line.substr(std::min(line.find_first_not_of(line[0]), line.size())));
  return std::ranges::all_of(language, [](char c) { return is_letter(c) || c == '+' || c == '-'; });
}

std::string_view without_emphasis(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> kMarks[] = {
      {"**", "**"}, {"```", "```"}, {"`", "`"}, {"<code>", "</code>"}};
  text = trim(text);
  for (const auto& [open, close] : kMarks) {
    if (text.size() > open.size() + close.size() && text.starts_with(open) && text.ends_with(close))
      text = trim(text.substr(open.size(), text.size() - open.size() - close.size()));
  }
  return text;
}

bool is_table_rule(std::string_view line) {
  return line.find_first_not_of("|-:+ \t") == kNoPosition && contains(line, "|") && contains(line, "-");
}

bool is_prose(std::string_view line) {
  const std::vector<std::string_view> words = split_words(line);
  const auto has_digit = [](std::string_view word) { return std::ranges::any_of(word, is_digit); };
  return 3 * std::ranges::count_if(words, has_digit) <= std::ssize(words);
}

bool starts_with_typeset_dash(std::string_view word) {
  return std::ranges::any_of(std::initializer_list<std::string_view>{"\u2010", "\u2011", "\u2013", "\u2014", "\u2212"},
                             [&](std::string_view dash) { return word.starts_with(dash); });
}

}  // namespace convrig
