#pragma once

#include <functional>

#include "support/io/input.h"

namespace convrig::json {

/// Cuts a JSON document of any size into values that fit in memory. It does not insist on commas, since a forked
/// process can spoil them. Where the document is cut off or past a limit, the input gives up and the stream ends.
class Stream {
 public:
  explicit Stream(Input& input) : input_(input) { input.drop_noise(); }

  /// Outside any value: passes over titles, comments and code fences. False if no object or array follows.
  bool find_document();
  /// The first character of what comes next, or 0 at the end.
  char peek();
  /// Passes over this bracket if it comes next.
  bool take(char bracket);
  /// The next value or key, whole; nothing at the end. It lasts until the next call.
  std::optional<std::string_view> next();
  /// The next value of an open array or object; nothing once `closer` is taken.
  std::optional<std::string_view> next_before(char closer);
  /// Where the last value began.
  int64_t line() const { return value_line_; }

 private:
  Input& input_;
  int64_t line_ = 1;
  int64_t value_line_ = 1;
};

/// Gives each item of the input's array, with its line. Several arrays, or items without one, will do too.
void for_each_item(Input& input, const std::function<void(std::string_view item, int64_t line)>& take);

/// The text from the bracket on, if one of its first lines opens a JSON object or array. Otherwise empty.
std::string_view document_in(std::string_view text);

}  // namespace convrig::json
