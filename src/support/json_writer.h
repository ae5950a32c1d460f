#pragma once

#include <rapidjson/prettywriter.h>

#include <algorithm>
#include <concepts>
#include <ranges>
#include <type_traits>

#include "support/names.h"
#include "support/record.h"

namespace convrig {

/// JSON text that is written as it stands.
struct RawJson {
  std::string text;
};

/// Gives C++ values to one of RapidJSON's writers. A type of ours joins in with write_json(writer, value) in its own
/// namespace.
template <typename Writer>
class BasicJsonWriter {
 public:
  BasicJsonWriter() {
    if constexpr (requires { writer_.SetIndent(' ', 2); }) writer_.SetIndent(' ', 2);
  }

  template <typename Value>
  void write(const Value& value) {
    if constexpr (std::same_as<Value, bool>) {
      writer_.Bool(value);
    } else if constexpr (std::integral<Value>) {
      writer_.Int64(static_cast<int64_t>(value));
    } else if constexpr (std::same_as<Value, double>) {
      const std::string digits = to_text(value);  // RapidJSON would write 2 as 2.0, and refuses NaN.
      write(RawJson{digits.empty() ? "null" : digits});
    } else if constexpr (std::same_as<Value, RawJson>) {
      writer_.RawValue(value.text.data(), value.text.size(), rapidjson::kObjectType);
    } else if constexpr (std::convertible_to<Value, std::string_view>) {
      write_text(value);
    } else if constexpr (std::is_enum_v<Value>) {
      write(name(value));
    } else if constexpr (std::invocable<Value>) {
      value();
    } else if constexpr (std::ranges::range<Value>) {
      array([&] {
        for (const auto& item : value) write(item);
      });
    } else {
      write_json(*this, value);
    }
  }

  /// `fill` writes the items.
  void array(const auto& fill) {
    writer_.StartArray();
    fill();
    writer_.EndArray();
  }

  /// Takes keys and values in turn, or one function that calls member().
  void object(const auto&... members) {
    writer_.StartObject();
    member(members...);
    writer_.EndObject();
  }

  /// A value that is an empty optional is left out.
  void member(std::string_view key, const auto& value, const auto&... more) {
    if constexpr (requires { value.has_value(); }) {
      if (value) member(key, *value);
    } else {
      write(key);
      write(value);
    }
    if constexpr (sizeof...(more) > 0) member(more...);
  }

  /// Lasts until the next write.
  std::string_view view() const { return {buffer_.GetString(), buffer_.GetSize()}; }
  std::string text() const { return std::string(view()); }

 private:
  void member(const std::invocable auto& fill) { fill(); }

  void write_text(std::string_view text) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (std::ranges::all_of(text, is_plain)) {
      // The writer places the opening quote, but would copy the rest a character at a time.
      writer_.RawValue("\"", 1, rapidjson::kStringType);
      *std::ranges::copy(text, buffer_.Push(text.size() + 1)).out = '"';
    } else {
      const std::string valid = valid_utf8(text);
      writer_.String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
    }
  }

  rapidjson::StringBuffer buffer_;
  Writer writer_{buffer_};
};

using JsonWriter = BasicJsonWriter<rapidjson::Writer<rapidjson::StringBuffer>>;
/// Laid out as Python's json.dump does with an indent of 2.
using IndentedJsonWriter = BasicJsonWriter<rapidjson::PrettyWriter<rapidjson::StringBuffer>>;

}  // namespace convrig
