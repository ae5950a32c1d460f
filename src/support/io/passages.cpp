#include "support/io/passages.h"

#include <algorithm>
#include <utility>

#include "support/io/line_noise.h"
#include "support/text.h"

namespace convrig {
namespace {

// Calls `visit` with each position outside double quotes and the depth after it, until that returns false.
template <typename Visit>
void walk_brackets(std::string_view text, Visit visit) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (c == '\\') ++i;
    if (in_string || c == '\\') continue;
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (c == ')' || c == ']' || c == '}') --depth;
    if (!visit(i, depth)) return;
  }
}

}  // namespace

void Passages::add(std::string_view line, int64_t number) {
  const size_t old_size = text_.size();
  text_.resize(old_size + line.size());
  follows_space_.resize(text_.size());
  size_t size = old_size;
  bool after_space = true;
  for (size_t i = 0; i < line.size(); ++i) {
    const bool is_wide_space = line[i] == kNoBreakSpace[0] && line.substr(i).starts_with(kNoBreakSpace);
    if (is_wide_space) ++i;
    if (!is_wide_space && !is_space(line[i])) {
      follows_space_[size] = static_cast<char>(after_space);
      text_[size++] = line[i];
    }
    after_space = is_wide_space || is_space(line[i]);
  }
  text_.resize(size);
  follows_space_.resize(size);
  if (size == old_size) return;
  line_starts_.emplace_back(old_size, number);

  std::vector<size_t> found;
  for (const std::string_view mark : marks_) {
    for (size_t at = text_.find(mark, old_size - std::min(old_size, mark.size() - 1)); at != std::string::npos;
         at = text_.find(mark, at + 1)) {
      found.push_back(at);
    }
  }
  std::sort(found.begin(), found.end());
  for (const size_t position : found) {
    // Marks can overlap, and each passage must hold the whole of its own.
    const auto covers_it = [&](std::string_view mark) {
      return position < start_ + mark.size() && std::string_view(text_).substr(start_).starts_with(mark);
    };
    if (start_ != std::string::npos && std::ranges::any_of(marks_, covers_it)) continue;
    give(position, true);
    open(position);
  }
  if (start_ != std::string::npos && text_.size() - start_ > kMaxBytes) give(start_ + kMaxBytes, false);
  const size_t needed = std::min(start_, text_.size());
  if (needed > 4 * kBytesBefore) drop_until(needed - kBytesBefore);
}

void Passages::open(size_t position) {
  start_ = position;
  const auto later = [](size_t at, const auto& line_start) { return at < line_start.first; };
  line_ = std::prev(std::upper_bound(line_starts_.begin(), line_starts_.end(), position, later))->second;
}

void Passages::give(size_t end, bool is_whole) {
  if (start_ == std::string::npos) return;
  const size_t start = std::exchange(start_, std::string::npos);
  const size_t before = std::min(start, kBytesBefore);
  const std::string_view text = text_;
  const char last = start > 0 && follows_space_[start] == 0 ? text[start - 1] : ' ';
  take_({text.substr(start - before, before), text.substr(start, std::min(end - start, kMaxBytes)), line_,
         !is_letter(last) && !is_digit(last) && last != '_', is_whole && end - start <= kMaxBytes});
}

void Passages::drop_until(size_t position) {
  text_.erase(0, position);
  follows_space_.erase(0, position);
  if (start_ != std::string::npos) start_ -= position;
  size_t first = 0;
  while (first + 1 < line_starts_.size() && line_starts_[first + 1].first <= position) ++first;
  line_starts_.erase(line_starts_.begin(), line_starts_.begin() + static_cast<ptrdiff_t>(first));
  for (auto& [start, number] : line_starts_) start -= std::min(start, position);
}

void Passages::end() {
  give(text_.size(), true);
  text_.clear();
  follows_space_.clear();
  line_starts_.clear();
}

size_t bracketed_length(std::string_view text) {
  size_t length = 0;
  if (text.empty() || !contains("([{", text.substr(0, 1))) return length;
  walk_brackets(text, [&](size_t i, int64_t depth) {
    if (depth == 0) length = i + 1;
    return depth > 0;
  });
  return length;
}

std::vector<std::string_view> split_arguments(std::string_view text) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  walk_brackets(text, [&](size_t i, int64_t depth) {
    if (depth != 0 || text[i] != ',') return true;
    parts.push_back(text.substr(start, i - start));
    start = i + 1;
    return true;
  });
  if (start < text.size()) parts.push_back(text.substr(start));
  return parts;
}

std::string without_spaces(std::string_view text) {
  std::string kept = replaced(text, kNoBreakSpace, "");
  std::erase_if(kept, is_space);
  return kept;
}

}  // namespace convrig
