#include <fmt/format.h>
#include <rapidjson/document.h>
#include <rapidjson/error/en.h>

#include <cmath>
#include <cstddef>

#include "support/error.h"
#include "support/json_writer.h"
#include "support/record.h"
#include "support/text.h"

namespace convrig {
namespace {

std::string_view text_of(const rapidjson::Value& json) { return {json.GetString(), json.GetStringLength()}; }

Record::Value list_of(const rapidjson::Value& json) {
  Record::Integers integers;
  Record::Texts texts;
  for (const auto& item : json.GetArray()) {
    if (item.IsInt64()) integers.push_back(item.GetInt64());
    // Data frames write 3 as 3.0.
    const bool is_whole =
        item.IsDouble() && std::abs(item.GetDouble()) <= 0x1p53 && item.GetDouble() == std::trunc(item.GetDouble());
    if (is_whole) integers.push_back(static_cast<int64_t>(item.GetDouble()));
    if (item.IsString()) texts.emplace_back(text_of(item));
  }
  if (integers.size() == json.Size()) return integers;
  if (texts.size() == json.Size()) return texts;
  return Record::Other{};
}

Record::Value value_of(const rapidjson::Value& json) {
  if (json.IsBool()) return json.GetBool();
  if (json.IsInt64()) return json.GetInt64();
  if (json.IsNumber()) return json.GetDouble();
  if (json.IsString()) return std::string(text_of(json));
  if (json.IsArray()) return list_of(json);
  return Record::Other{};
}

// Stores are keyed by this text, and have always spelt each control character as \u and four small digits.
std::string with_long_escapes(std::string json) {
  constexpr std::string_view kShortEscapes = "btnvfr";  // Of 8 to 13.
  for (size_t at = json.find('\\'); at != std::string::npos; at = json.find('\\', at + 2)) {
    if (const size_t place = kShortEscapes.find(json[at + 1]); place != std::string_view::npos) {
      json.replace(at, 2, fmt::format("\\u{:04x}", 8 + place));
    } else if (json[at + 1] == 'u') {
      json.replace(at, 6, to_lower(json.substr(at, 6)));
    }
  }
  return json;
}

}  // namespace

static void write_json(JsonWriter& out, Record::Other /*unknown*/) { out.write(RawJson{"null"}); }

std::string json_string(std::string_view text) {
  JsonWriter out;
  out.write(text);
  return with_long_escapes(out.text());
}

std::string to_json(const Record& record) {
  JsonWriter out;
  out.object([&] {
    for (const Record::Field& field : record.fields()) {
      std::visit([&](const auto& value) { out.member(field.key, value); }, field.value);
    }
  });
  return with_long_escapes(out.text());
}

// It parses in place in a copy, since otherwise each character costs a call.
Record record_from_json(std::string_view json) {
  // A usual record fits in these, which spares a file of a million rows two large allocations for each.
  constexpr size_t kBufferBytes = 4096;
  using Pool = rapidjson::MemoryPoolAllocator<>;
  alignas(std::max_align_t) char value_bytes[kBufferBytes];
  alignas(std::max_align_t) char stack_bytes[kBufferBytes];
  Pool values(value_bytes, kBufferBytes);
  Pool stack(stack_bytes, kBufferBytes);
  rapidjson::GenericDocument<rapidjson::UTF8<>, Pool, Pool> document(&values, kBufferBytes / 2, &stack);
  std::string text(json);
  rapidjson::InsituStringStream stream(text.data());
  for (const char of_byte_order_mark : {'\xEF', '\xBB', '\xBF'}) {
    if (stream.Peek() == of_byte_order_mark) stream.Take();
  }
  // Iterative, so that deep nesting cannot overflow the stack.
  constexpr unsigned kFlags =
      rapidjson::kParseIterativeFlag | rapidjson::kParseInsituFlag | rapidjson::kParseFullPrecisionFlag;
  document.ParseStream<kFlags>(stream);
  if (document.HasParseError()) {
    throw Refusal("not valid JSON at column {}: {}", document.GetErrorOffset() + 1,
                  rapidjson::GetParseError_En(document.GetParseError()));
  }
  if (!document.IsObject()) throw Refusal("expected a JSON object");
  Record record;
  for (const auto& member : document.GetObject()) {
    if (!member.value.IsNull()) record.add(text_of(member.name), value_of(member.value));
  }
  return record;
}

}  // namespace convrig
