#include <fmt/format.h>
#include <rapidjson/document.h>
#include <rapidjson/error/en.h>

#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/record.h"
#include "support/text.h"

namespace convrig {
namespace {

std::string string_of(const rapidjson::Value& json) { return {json.GetString(), json.GetStringLength()}; }

Record::Value list_of(const rapidjson::Value& json) {
  Record::Integers integers;
  Record::Texts texts;
  for (const auto& item : json.GetArray()) {
    if (item.IsInt64()) integers.push_back(item.GetInt64());
    // Data frames write 3 as 3.0.
    const bool is_whole =
        item.IsDouble() && std::abs(item.GetDouble()) <= 0x1p53 && item.GetDouble() == std::trunc(item.GetDouble());
    if (is_whole) integers.push_back(static_cast<int64_t>(item.GetDouble()));
    if (item.IsString()) texts.push_back(string_of(item));
  }
  if (integers.size() == json.Size()) return integers;
  if (texts.size() == json.Size()) return texts;
  return Record::Other{};
}

Record::Value value_of(const rapidjson::Value& json) {
  if (json.IsBool()) return json.GetBool();
  if (json.IsInt64()) return json.GetInt64();
  if (json.IsNumber()) return json.GetDouble();
  if (json.IsString()) return string_of(json);
  if (json.IsArray()) return list_of(json);
  return Record::Other{};
}

std::string json_of(const Record::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return json_string(*text);
  if (const auto* list = std::get_if<Record::Integers>(&value)) return fmt::format("[{}]", fmt::join(*list, ","));
  if (const auto* list = std::get_if<Record::Texts>(&value)) {
    Record::Texts items(list->size());
    std::transform(list->begin(), list->end(), items.begin(), json_string);
    return "[" + join(items, ",") + "]";
  }
  const std::string scalar = to_text(value);
  return scalar.empty() ? "null" : scalar;
}

}  // namespace

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char c : valid_utf8(text)) {
    if (c == '"' || c == '\\') json += '\\';
    if (static_cast<unsigned char>(c) < 0x20) {
      json += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      json += c;
    }
  }
  return json + '"';
}

std::string to_json(const Record& record) {
  std::string json = "{";
  for (const auto& [key, value] : record.fields()) {
    if (json.size() > 1) json += ',';
    json += json_string(key);
    json += ':';
    json += json_of(value);
  }
  return json + '}';
}

Record record_from_json(std::string_view json) {
  rapidjson::Document document;
  // Iterative, so that deep nesting cannot overflow the stack.
  document.Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseFullPrecisionFlag>(json.data(), json.size());
  if (document.HasParseError()) {
    throw Refusal("not valid JSON at column {}: {}", document.GetErrorOffset() + 1,
                  rapidjson::GetParseError_En(document.GetParseError()));
  }
  if (!document.IsObject()) throw Refusal("expected a JSON object");
  Record record;
  for (const auto& member : document.GetObject()) {
    if (!member.value.IsNull()) record.add(string_of(member.name), value_of(member.value));
  }
  return record;
}

}  // namespace convrig
