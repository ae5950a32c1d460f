#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Finds where JSON values begin and end without building them, so that a reader pays only for those that it wants.
namespace convrig::json {

inline constexpr int kMaxDepth = 256;

/// Looks for the end of an object or array, in text that may arrive in parts.
class Extent {
 public:
  explicit Extent(char opener) : opener_(opener), closer_(static_cast<char>(opener + 2)) {}

  /// `text` starts with the opener, and may have grown since the last call. The value's length, or 0 if it goes on.
  /// Throws a Refusal beyond kMaxDepth.
  size_t find_end(std::string_view text);
  /// The line ends in the value.
  int64_t line_ends() const { return line_ends_; }

 private:
  bool scan_bytes(std::string_view text, size_t end);
  bool scan_block(std::string_view text);

  char opener_;
  char closer_;
  size_t position_ = 0;
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  int64_t line_ends_ = 0;
};

/// The length of the value that starts the text; 0 if there is none, or if it does not end there.
size_t value_length(std::string_view text);

/// Throws a Refusal if a line end splits a string or a number. A reader would otherwise take a split key for absent.
void require_unwrapped(std::string_view value);

/// Walks the members of an object or the items of an array, each as its text.
class Cursor {
 public:
  /// Any other value has none.
  explicit Cursor(std::string_view container);

  /// Moves to the next one, whose key() is then known. Throws a Refusal where the text is no JSON.
  bool next();
  /// Without quotes. Empty in an array.
  std::string_view key() const { return key_; }
  std::string_view value();
  /// A cursor on the value, which spares finding its end first.
  Cursor inside() const { return Cursor(rest_); }

 private:
  std::string_view rest_;
  std::string_view key_;
  size_t value_length_ = 0;
  bool is_object_ = false;
  bool at_value_ = false;
};

// A value is its JSON text, and empty where it is absent. Each of these throws a Refusal for one of another kind.

/// Empty for null too.
std::string_view member(std::string_view object, std::string_view key);
std::vector<std::string_view> items(std::string_view array);
std::string to_string(std::string_view value, std::string_view what);
int64_t to_int(std::string_view value, std::string_view what);
/// A bare integer counts as a list of one.
std::vector<int64_t> to_ints(std::string_view value, std::string_view what);

/// A string's text between its quotes, escapes and all. Any other value is returned as it is.
inline std::string_view unquoted(std::string_view value) {
  return value.size() >= 2 && value[0] == '"' ? value.substr(1, value.size() - 2) : value;
}

}  // namespace convrig::json
