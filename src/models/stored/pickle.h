#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace convrig::models {

/// What a pickle describes. A call in it is only noted, never made.
struct Pickled {
  enum class Kind { none, boolean, integer, real, text, bytes, sequence, dict, global, call, persistent };

  Kind kind = Kind::none;
  int64_t integer = 0;
  double real = 0;
  /// Text, bytes, or the "module.name" of a global or of what a call calls.
  std::string_view text;
  /// A sequence's items, a call's arguments, or the parts of a persistent id.
  std::vector<const Pickled*> items;
  /// Keys and values in turn: a dict's, or those set on what a call gave.
  std::vector<const Pickled*> entries;
  /// What was to be given to __setstate__.
  const Pickled* state = nullptr;

  /// Each throws a Refusal if the value is of another kind, or too short.
  const Pickled& at(size_t index) const;
  int64_t as_integer() const;
  std::string_view as_text() const;
  std::vector<int64_t> as_integers() const;
};

/// A parsed pickle of protocol 2 to 5. It points into the bytes that it was given.
class Pickle {
 public:
  /// Throws a Refusal if it is damaged, or names a global that is not `allowed`.
  Pickle(std::string_view bytes, bool (*allowed)(std::string_view global));
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const Pickled& root() const { return *root_; }

 private:
  class Machine;

  std::deque<Pickled> values_;
  std::deque<std::string> names_;
  const Pickled* root_ = nullptr;
};

}  // namespace convrig::models
