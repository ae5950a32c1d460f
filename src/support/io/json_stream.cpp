#include "support/io/json_stream.h"

#include "support/error.h"
#include "support/io/json_text.h"
#include "support/text.h"

namespace convrig::json {

namespace {

constexpr size_t kLongestOpening = 256;

bool opens_document(std::string_view text) {
  const std::string_view inside = trim(text.substr(std::min<size_t>(text.size(), 1), kLongestOpening));
  return text.starts_with('{') || (text.starts_with('[') && (inside.empty() || contains("{[]", inside.substr(0, 1))));
}

}  // namespace

char Stream::peek() {
  for (std::string_view text = input_.peek_at_least(1); !text.empty(); text = input_.peek_at_least(1)) {
    size_t i = 0;
    for (; i < text.size() && (static_cast<unsigned char>(text[i]) <= ' ' || text[i] == ',' || text[i] == ':'); ++i) {
      line_ += text[i] == '\n' ? 1 : 0;
    }
    input_.consume(i);
    if (i < text.size()) return text[i];
  }
  return 0;
}

bool Stream::find_document() {
  while (peek() != 0) {
    if (opens_document(input_.peek(kLongestOpening))) return true;
    const std::string_view text = input_.peek_at_least(1);
    input_.consume(std::min(text.find_first_of("\r\n"), text.size()));
  }
  return false;
}

bool Stream::take(char bracket) {
  if (peek() != bracket) return false;
  input_.consume(1);
  return true;
}

std::optional<std::string_view> Stream::next() {
  const char first = peek();
  if (first == 0) return std::nullopt;
  value_line_ = line_;
  try {
    if (first == '}' || first == ']') throw Refusal("not valid JSON: '{}' closes nothing", first);
    Extent extent(first);
    for (size_t wanted = 1;;) {
      const std::string_view text = input_.peek_at_least(wanted);
      const size_t length = first == '{' || first == '[' ? extent.find_end(text) : value_length(text);
      if (length > 0) {
        line_ += extent.line_ends();
        input_.consume(length);
        return text.substr(0, length);
      }
      if (text.size() < wanted) throw Refusal("the JSON is cut off");
      if (text.size() > Input::kMaxLineBytes) {
        throw Refusal("a JSON value is larger than the limit of {} MiB", Input::kMaxLineBytes >> 20);
      }
      wanted = 2 * text.size();
    }
  } catch (const Refusal& refusal) {
    input_.give_up(fmt::format("line {}: {}", value_line_, refusal.what()));
    return std::nullopt;
  }
}

std::optional<std::string_view> Stream::next_before(char closer) {
  if (take(closer)) return std::nullopt;
  const auto value = next();
  if (!value) input_.give_up(fmt::format("line {}: the JSON is cut off", line_));
  return value;
}

void for_each_item(Input& input, const std::function<void(std::string_view, int64_t)>& take) {
  for (Stream stream(input); stream.find_document();) {
    if (stream.take('[')) {
      while (const auto item = stream.next_before(']')) take(*item, stream.line());
    } else if (const auto item = stream.next()) {
      take(*item, stream.line());
    }
  }
}

std::string_view document_in(std::string_view text) {
  constexpr int kMostLinesAbove = 10;
  for (int i = 0; i <= kMostLinesAbove; ++i) {
    text = trim(text);
    if (opens_document(text)) return text;
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
  return {};
}

}  // namespace convrig::json
