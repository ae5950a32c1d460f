#include "support/io/line_noise.h"

#include "support/text.h"

namespace convrig {
namespace {

constexpr char kEscape = '\x1B';

std::string_view without_escapes(std::string_view line, std::string& scratch) {
  scratch.clear();
  for (size_t escape = line.find(kEscape); escape != std::string_view::npos; escape = line.find(kEscape)) {
    scratch += line.substr(0, escape);
    size_t end = escape + 1;
    if (end < line.size() && (line[end] == '[' || line[end] == '(')) {
      ++end;
      while (end < line.size() && line[end] >= ' ' && line[end] < '@') ++end;
      if (end < line.size()) ++end;
    }
    line.remove_prefix(end);
  }
  return scratch += line;
}

// In a pattern, 9 stands for any digit.
bool take_pattern(std::string_view& text, std::string_view pattern) {
  if (text.size() < pattern.size()) return false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '9' ? !is_digit(text[i]) : text[i] != pattern[i]) return false;
  }
  text.remove_prefix(pattern.size());
  return true;
}

}  // namespace

std::string_view without_timestamp(std::string_view line) {
  if (line.empty() || (!is_digit(line[0]) && line[0] != '[')) return line;
  std::string_view rest = line;
  const bool bracketed = take_pattern(rest, "[");
  if (!take_pattern(rest, "9999-99-99T")) take_pattern(rest, "9999-99-99 ");
  if (!take_pattern(rest, "99:99:99")) return line;
  if (take_pattern(rest, ".9") || take_pattern(rest, ",9")) {
    while (take_pattern(rest, "9")) {
    }
  }
  for (const std::string_view zone : {"Z", "+99:99", "-99:99", "+9999", "-9999"}) take_pattern(rest, zone);
  if (bracketed && !take_pattern(rest, "]")) return line;
  // GitLab goes on with the stream's number and kind.
  if (take_pattern(rest, " 99O ") || take_pattern(rest, " 99E ")) return rest;
  return rest.empty() || take_pattern(rest, " ") ? rest : line;
}

std::string_view without_noise(std::string_view line, std::string& scratch) {
  if (line.find(kEscape) != std::string_view::npos) line = without_escapes(line, scratch);
  take_pattern(line, "\xEF\xBB\xBF");
  return without_timestamp(line);
}

}  // namespace convrig
