#include "support/record.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "support/error.h"
#include "support/text.h"

namespace convrig {
namespace {

[[noreturn]] void refuse_kind(std::string_view key, const Record::Value& value, std::string_view expected) {
  if (std::holds_alternative<Record::Other>(value)) throw Refusal("{} is not {}", key, expected);
  throw Refusal("{} is {}, which is not {}", key, in_quotes(to_text(value)), expected);
}

// "224x224", "[224, 224]" or "224 224".
Record::Integers integers_in_text(std::string text, std::string_view key) {
  std::replace_if(
      text.begin(), text.end(),
      [](char c) {
        return contains("xX,;[]()", {&c, 1});
      },
      ' ');
  Record::Integers values;
  for (const std::string_view word : split_words(text)) values.push_back(parse_integer(word, key));
  return values;
}

}  // namespace

void Record::add(std::string_view key, Value value) {
  constexpr size_t kUsualFields = 24;
  if (fields_.empty()) fields_.reserve(kUsualFields);
  fields_.push_back({std::string(key), std::move(value)});
}

void Record::add_unless_empty(std::string_view key, std::string_view text) {
  if (!text.empty()) add_text(key, text);
}

const Record::Value* Record::find(std::string_view key) const {
  // From the end, since the last of repeated keys stands in most JSON readers.
  for (auto field = fields_.rbegin(); field != fields_.rend(); ++field) {
    // Keys are short and mostly differ at once, so a loop is quicker than the call to memcmp that == makes.
    if (!std::ranges::equal(field->key, key, std::equal_to())) continue;
    const auto* content = std::get_if<std::string>(&field->value);
    return content != nullptr && content->empty() ? nullptr : &field->value;
  }
  return nullptr;
}

std::optional<bool> Record::flag(std::string_view key) const {
  const Value* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (const auto* truth = std::get_if<bool>(value)) return *truth;
  const std::string word = to_lower(trim(to_text(*value)));
  if (word == "true" || word == "1") return true;
  if (word == "false" || word == "0") return false;
  refuse_kind(key, *value, "true or false");
}

std::optional<int64_t> Record::integer(std::string_view key) const {
  const Value* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (const auto* number = std::get_if<int64_t>(value)) return *number;
  if (const auto* content = std::get_if<std::string>(value)) return parse_integer(trim(*content), key);
  if (const auto* number = std::get_if<double>(value); number != nullptr && *number == std::trunc(*number)) {
    if (std::abs(*number) > 0x1p53) throw Refusal("{} is {}, which overflows", key, *number);
    return static_cast<int64_t>(*number);
  }
  refuse_kind(key, *value, "an integer");
}

std::optional<double> Record::real(std::string_view key) const {
  const Value* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (const auto* number = std::get_if<double>(value)) return *number;
  if (const auto* number = std::get_if<int64_t>(value)) return static_cast<double>(*number);
  if (const auto* content = std::get_if<std::string>(value)) {
    if (const auto number = to_real(trim(*content))) return number;
  }
  refuse_kind(key, *value, "a number");
}

std::optional<Record::Integers> Record::integers(std::string_view key) const {
  const Value* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (const auto* list = std::get_if<Integers>(value)) return *list;
  if (const auto* content = std::get_if<std::string>(value)) return integers_in_text(*content, key);
  if (const auto* texts = std::get_if<Texts>(value)) {
    Integers numbers;
    for (const std::string& item : *texts) numbers.push_back(parse_integer(trim(item), key));
    return numbers;
  }
  refuse_kind(key, *value, "a list of 64-bit integers");
}

std::string Record::text(std::string_view key) const {
  const Value* value = find(key);
  if (value == nullptr) return "";
  if (std::holds_alternative<Other>(*value)) refuse_kind(key, *value, "text");
  return to_text(*value);
}

Record::Texts Record::texts(std::string_view key) const {
  const Value* value = find(key);
  if (value == nullptr) return {};
  if (const auto* list = std::get_if<Texts>(value)) return *list;
  if (const auto* list = std::get_if<Integers>(value); list != nullptr && list->empty()) return {};
  refuse_kind(key, *value, "a list of strings");
}

std::string to_text(const Record::Value& value) {
  if (const auto* content = std::get_if<std::string>(&value)) return *content;
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "true" : "false";
  if (const auto* number = std::get_if<int64_t>(&value)) return std::to_string(*number);
  if (const auto* number = std::get_if<double>(&value)) return std::isfinite(*number) ? fmt::format("{}", *number) : "";
  if (const auto* list = std::get_if<Record::Integers>(&value)) return fmt::format("{}", fmt::join(*list, "x"));
  if (const auto* list = std::get_if<Record::Texts>(&value)) return join(*list, " ");
  return "";
}

}  // namespace convrig
