#include "support/io/json_text.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <bit>

#include "support/error.h"
#include "support/io/csv_table.h"
#include "support/record.h"
#include "support/text.h"

namespace convrig::json {
namespace {

constexpr size_t kBlock = 64;

[[noreturn, gnu::noinline]] void refuse_depth() {
  throw Refusal("the JSON is nested deeper than the limit of {}", kMaxDepth);
}

[[noreturn, gnu::noinline]] void refuse_syntax(std::string_view text) {
  throw Refusal("not valid JSON at {}", in_quotes(text));
}

#ifdef __SSE2__
// 0xFF for each of 16 bytes that is one of these.
template <typename... Chars>
__m128i matches(const char* start, Chars... wanted) {
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(start));
  return (_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)) | ...);
}

// A bit for each of a block's bytes that is one of these.
template <typename... Chars>
uint64_t places_of(const char* block, Chars... wanted) {
  const auto part = [&](size_t i) {
    return static_cast<uint64_t>(_mm_movemask_epi8(matches(block + i, wanted...))) << i;
  };
  return part(0) | part(16) | part(32) | part(48);
}

bool block_has(const char* block, char c) {
  return _mm_movemask_epi8(matches(block, c) | matches(block + 16, c) | matches(block + 32, c) |
                           matches(block + 48, c)) != 0;
}

// The baseline x86-64 has no instruction for this, and the compiler's routine is a call.
int64_t bits_set(uint64_t bits) {
  bits -= bits >> 1 & 0x5555555555555555U;
  bits = (bits & 0x3333333333333333U) + (bits >> 2 & 0x3333333333333333U);
  return static_cast<int64_t>(((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FU) * 0x0101010101010101U >> 56);
}
#endif

inline size_t string_length(std::string_view text) {
  size_t i = 1;
#ifdef __SSE2__
  for (; i + 16 <= text.size(); i += 16) {
    const __m128i stops = matches(text.data() + i, '"', '\\');
    if (const auto found = static_cast<unsigned>(_mm_movemask_epi8(stops))) {
      i += static_cast<size_t>(std::countr_zero(found));
      if (text[i] == '"') return i + 1;
      break;
    }
  }
#endif
  for (; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == '"') return i + 1;
  }
  return 0;
}

[[gnu::noinline]] size_t container_length(std::string_view text) { return Extent(text[0]).find_end(text); }

std::string_view past(char separator, std::string_view text) {
  const char* at = text.data();
  const char* const end = at + text.size();
  // Nearly always there is the separator, one space and then the next item.
  if (end - at > 2 && at[0] == separator && at[1] == ' ' && at[2] > ' ' && at[2] != separator) return {at + 2, end};
  while (at < end && (static_cast<unsigned char>(*at) <= ' ' || *at == separator)) ++at;
  return {at, end};
}

}  // namespace

bool Extent::scan_bytes(std::string_view text, size_t end) {
  while (position_ < end) {
    const char c = text[position_++];
    if (c == '\n') {
      // No string holds a line end. PyTorch leaves quotes in some names unescaped, and this contains the harm.
      ++line_ends_;
      in_string_ = escaped_ = false;
    } else if (escaped_) {
      escaped_ = false;
    } else if (c == '"') {
      in_string_ = !in_string_;
    } else if (in_string_) {
      escaped_ = c == '\\';
    } else if (c == opener_) {
      if (++depth_ > kMaxDepth) refuse_depth();
    } else if (c == closer_ && --depth_ == 0) {
      return true;
    }
  }
  return false;
}

// Does what scan_bytes would on the next 64 bytes, on all of them at once.
inline bool Extent::scan_block(std::string_view text) {
#ifdef __SSE2__
  const char* block = text.data() + position_;
  const uint64_t line_ends = places_of(block, '\n');
  uint64_t in_string = places_of(block, '"');
  for (const int shift : {1, 2, 4, 8, 16, 32}) in_string ^= in_string << shift;
  if (in_string_) in_string = ~in_string;
  if (!escaped_ && (line_ends & in_string) == 0 && !block_has(block, '\\')) {
    for (uint64_t marks = places_of(block, opener_, closer_) & ~in_string; marks != 0; marks &= marks - 1) {
      const int bit = std::countr_zero(marks);
      depth_ += opener_ + 1 - block[bit];  // The closer is two after the opener.
      if (depth_ > kMaxDepth) refuse_depth();
      if (depth_ > 0) continue;
      line_ends_ += bits_set(line_ends << (63 - bit));
      position_ += static_cast<size_t>(bit) + 1;
      return true;
    }
    line_ends_ += bits_set(line_ends);
    in_string_ = in_string >> 63 != 0;
    position_ += kBlock;
    return false;
  }
#endif
  return scan_bytes(text, position_ + kBlock);
}

[[gnu::flatten]] size_t Extent::find_end(std::string_view text) {
  while (position_ + kBlock <= text.size()) {
    if (scan_block(text)) return position_;
  }
  return scan_bytes(text, text.size()) ? position_ : 0;
}

size_t value_length(std::string_view text) {
  if (text.empty()) return 0;
  if (text[0] == '"') return string_length(text);
  if (text[0] == '{' || text[0] == '[') return container_length(text);
  for (size_t i = 0; i < text.size(); ++i) {
    if (is_digit(text[i])) continue;
    if (text[i] <= ' ' || text[i] == ',' || text[i] == '}' || text[i] == ']') return i;
  }
  return 0;
}

void require_unwrapped(std::string_view value) {
  if (!contains(value, "\n")) return;
  bool in_string = false;
  for (size_t i = 0; i < value.size(); i += value[i] == '\\' ? 2 : 1) {
    if (value[i] == '"') in_string = !in_string;
    if (value[i] != '\n' || i == 0) continue;
    const std::string_view next = is_digit(value[i - 1]) ? past('\n', value.substr(i)) : "";
    const bool splits_number = !next.empty() && is_digit(next[0]);
    if (in_string || splits_number) throw Refusal("a line end splits a word or a number, as if the JSON was wrapped");
  }
}

Cursor::Cursor(std::string_view container) : is_object_(container.starts_with('{')) {
  if (is_object_ || container.starts_with('[')) rest_ = container.substr(1);
}

[[gnu::flatten]] bool Cursor::next() {
  std::string_view rest = rest_;
  if (at_value_) rest.remove_prefix(value().size());
  value_length_ = 0;
  rest = past(',', rest);
  at_value_ = !rest.empty() && rest[0] != (is_object_ ? '}' : ']');
  if (at_value_ && is_object_) {
    const size_t length = rest[0] == '"' ? string_length(rest) : 0;
    if (length == 0) refuse_syntax(rest);
    key_ = {rest.data() + 1, length - 2};
    rest.remove_prefix(length);
    rest = past(':', rest);
  }
  rest_ = rest;
  return at_value_;
}

[[gnu::flatten]] std::string_view Cursor::value() {
  if (value_length_ == 0) value_length_ = value_length(rest_);
  if (value_length_ == 0) refuse_syntax(rest_);
  return {rest_.data(), value_length_};
}

std::string_view member(std::string_view object, std::string_view key) {
  for (Cursor cursor(object); cursor.next();) {
    if (cursor.key() == key) return cursor.value() == "null" ? "" : cursor.value();
  }
  return {};
}

std::vector<std::string_view> items(std::string_view array) {
  if (!array.empty() && array[0] != '[') throw Refusal("expected a list, found {}", in_quotes(array));
  std::vector<std::string_view> found;
  for (Cursor cursor(array); cursor.next();) found.push_back(cursor.value());
  return found;
}

std::string to_string(std::string_view value, std::string_view what) {
  if (value.empty()) throw Refusal("{} is missing", what);
  if (value[0] != '"') throw Refusal("{} is {}, which is not text", what, in_quotes(value));
  if (!contains(value, "\\")) return std::string(unquoted(value));
  return record_from_json(fmt::format(R"({{"text":{}}})", value)).text("text");
}

int64_t to_int(std::string_view value, std::string_view what) {
  if (value.empty()) throw Refusal("{} is missing", what);
  return parse_integer(without_zero_fraction(unquoted(value)), what);
}

std::vector<int64_t> to_ints(std::string_view value, std::string_view what) {
  if (!value.starts_with('[')) return {to_int(value, what)};
  std::vector<int64_t> numbers;
  for (Cursor cursor(value); cursor.next();) numbers.push_back(to_int(cursor.value(), what));
  return numbers;
}

}  // namespace convrig::json
