#include "workloads/formats/detection.h"

#include <algorithm>

#include "support/io/json_stream.h"
#include "workloads/formats/advice.h"

namespace convrig::formats {
namespace {

constexpr size_t kDetectionBytes = size_t{256} << 10;
// How far a better format is looked for, after a last resort has shown.
constexpr size_t kLookAheadBytes = size_t{8} << 20;

// The text as a reader's lines will be.
std::string cleaned(std::string_view text) {
  std::string lines;
  lines.reserve(text.size() + 1);
  for (Input input("", open_view(text)); const auto line = input.next_line();) lines.append(*line) += '\n';
  return lines;
}

const Format* format_showing_in(std::string_view text, std::initializer_list<Search> searches) {
  for (const Format& format : all_formats()) {
    if (format.recognises == nullptr || std::ranges::count(searches, format.search) == 0) continue;
    if (format.recognises(text)) return &format;
  }
  return nullptr;
}

// Of the formats that show in what follows, the first in the table.
const Format& best_format_ahead(const Format& found, Input& input) {
  const Format* best = &found;
  for (size_t start = kDetectionBytes / 2; start < kLookAheadBytes; start += kDetectionBytes) {
    const std::string_view ahead = input.peek(start + kDetectionBytes);
    if (ahead.size() <= start || best->search == Search::everywhere) break;
    const std::string text = cleaned(ahead.substr(start));
    for (const Format* format = all_formats().data(); format < best; ++format) {
      if (format->search != Search::start && format->recognises(text)) best = format;
    }
  }
  return *best;
}

// Those before it in the table would have been chosen.
void mention_second_format(const Format& chosen, std::string_view text, const Input& input, Messages& messages) {
  // The second of each is a part of the first, or the command that printed it.
  using Names = std::pair<std::string_view, std::string_view>;
  constexpr Names kRestated[] = {
      {"miopen", "miopen-keys"}, {"torch-error", "torch-layers"}, {"onednn-log", "benchdnn"}};
  for (const Format& other : all_formats()) {
    if (&other <= &chosen || other.recognises == nullptr) continue;
    if (std::ranges::count(kRestated, Names{chosen.name, other.name}) > 0 || !other.recognises(text)) continue;
    return messages.warn(
        fmt::format("{0} is read as {1}; for its {2} lines, give --from {2}", input.name(), chosen.name, other.name));
  }
}

// Consumes lines that were searched. False if nothing is left.
bool pass_over(std::string_view text, Input& input) {
  int64_t whole_lines = 0;
  for (Input searched("", open_view(text)); searched.next_line() && !searched.line_is_unfinished();) ++whole_lines;
  // The last ones may be the start of what the next stretch shows.
  constexpr int64_t kOverlap = 16;
  const bool is_last = input.peek(text.size() + 1).size() <= text.size();
  if (!is_last && whole_lines > 8 * kOverlap) whole_lines -= kOverlap;
  for (int64_t i = 0; i < whole_lines; ++i) input.next_line();
  return whole_lines > 0 || input.next_line();
}

void reject_other_files(Input& input) {
  const std::string_view start = input.peek(kDetectionBytes);
  if (trim(start).empty() && start.size() < kDetectionBytes) throw NoConvolution("{} is empty", input.name());
  if (start.starts_with("SQLite format 3")) {
    throw NoConvolution("{} is an SQLite database, which is no source; of MIOpen's, convrig reads the text ones",
                        input.name());
  }
  if (start.starts_with("\xD0\xCF\x11\xE0")) {
    throw Error("{} is an .xls workbook or has a password; save it as a plain .xlsx, or as CSV", input.name());
  }
}

// Whether each unit of this many bytes is mostly one ASCII character.
bool is_wide_text(std::string_view start, size_t width) {
  const size_t units = start.size() / width;
  for (const size_t place : {size_t{0}, width - 1}) {
    size_t characters = 0;
    for (size_t i = 0; i < units; ++i) {
      const std::string_view unit = start.substr(i * width, width);
      const bool is_text = is_space(unit[place]) || (unit[place] >= ' ' && unit[place] <= '~');
      if (is_text && static_cast<size_t>(std::ranges::count(unit, '\0')) + 1 == width) ++characters;
    }
    if (units > 1 && 4 * characters > 3 * units) return true;
  }
  return false;
}

}  // namespace

const Format& detect_format(Input& input, Messages& messages) {
  reject_other_files(input);
  const std::string_view start = input.peek(kDetectionBytes);
  const bool is_binary = contains(start, {"\0", 1});
  const bool is_json = !json::document_in(start).empty();
  std::string_view advice;
  bool at_start = true;
  for (size_t size = kDetectionBytes;; at_start = false) {
    const std::string_view raw = input.peek(size);
    const std::string clean = is_binary ? "" : cleaned(raw);
    const std::string_view text = is_binary ? raw : clean;
    const Search first = at_start ? Search::start : Search::everywhere;
    if (const Format* format = format_showing_in(text, {first, Search::everywhere})) {
      if (format->search != Search::start) mention_second_format(*format, text, input, messages);
      return *format;
    }
    if (const Format* format = is_binary ? nullptr : format_showing_in(text, {Search::last_resort})) {
      const Format& best = best_format_ahead(*format, input);
      mention_second_format(best, text, input, messages);
      return best;
    }
    if (advice.empty()) advice = advice_for(text);
    const bool line_goes_on =
        raw.size() == size && size < Input::kMaxLineBytes && !contains(raw, "\n") && !contains(raw, "\r");
    size = line_goes_on ? 2 * size : kDetectionBytes;
    if (!line_goes_on && !pass_over(raw, input)) break;
  }
  if (is_binary) throw NoConvolution("{} is a binary file in no format that convrig reads", input.name());
  if (!input.failure().empty()) throw Error("{}: {}", input.name(), input.failure());
  if (!advice.empty()) throw NoConvolution("{} holds no convolution that convrig can read; {}", input.name(), advice);
  throw NoConvolution("{} {}holds no convolution in a format that convrig knows ('convrig info' lists them)",
                      input.name(), is_json ? "is JSON, but " : "");
}

bool shows_a_format(std::string_view text) {
  return format_showing_in(text, {Search::start, Search::everywhere, Search::last_resort}) != nullptr;
}

void reject_unmarked_wide_text(Input& input) {
  constexpr size_t kStartBytes = 1024;
  for (const size_t width : {2, 4}) {
    if (is_wide_text(input.peek(kStartBytes), width))
      throw Error("{} is UTF-{} text without a byte order mark; save it as UTF-8", input.name(), 8 * width);
  }
}

}  // namespace convrig::formats
