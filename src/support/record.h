#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace convrig {

/// Named values in order: the flat form in which problems and results become JSON lines, CSV rows and messages
/// between processes. The getters throw a Refusal for a value of the wrong kind, and read numbers, lists and flags from
/// text too, since that is all a spreadsheet has. Empty text counts as absent.
class Record {
 public:
  using Integers = std::vector<int64_t>;
  using Texts = std::vector<std::string>;
  /// A value that a reader met and a Record cannot hold. It does no harm under a key that nobody asks for.
  struct Other {};
  using Value = std::variant<bool, int64_t, double, std::string, Integers, Texts, Other>;
  struct Field {
    std::string key;
    Value value;
  };

  void add(std::string_view key, Value value);
  void add_text(std::string_view key, std::string_view text) { add(key, std::string(text)); }
  void add_unless_empty(std::string_view key, std::string_view text);
  template <typename T>
  void add_if_known(std::string_view key, const std::optional<T>& value) {
    if (value) add(key, *value);
  }

  const std::vector<Field>& fields() const { return fields_; }
  const Value* find(std::string_view key) const;

  std::optional<bool> flag(std::string_view key) const;
  std::optional<int64_t> integer(std::string_view key) const;
  std::optional<double> real(std::string_view key) const;
  std::optional<Integers> integers(std::string_view key) const;
  /// Empty if absent.
  std::string text(std::string_view key) const;
  Texts texts(std::string_view key) const;

 private:
  std::vector<Field> fields_;
};

/// One line of JSON, without a newline. A number that is not finite becomes null.
std::string to_json(const Record& record);
/// Reads one JSON object, dropping its nulls. Throws a Refusal.
Record record_from_json(std::string_view json);
/// A JSON string, quotes included.
std::string json_string(std::string_view text);
/// A value as a cell's text, which the getters read back: lists are "224x224".
std::string to_text(const Record::Value& value);

}  // namespace convrig
