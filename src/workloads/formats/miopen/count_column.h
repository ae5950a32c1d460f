#pragma once

#include <optional>

#include "support/io/csv_table.h"

namespace convrig::formats::miopen {

/// The Count column of a table of commands that stands among other text, or whose tabs were pasted as spaces.
class CountColumn {
 public:
  /// Nothing unless the line has a heading for counts and one for commands.
  static std::optional<CountColumn> of_header(std::string_view line);

  /// The row with its cells kept apart by " | ", so that its command starts and ends as a word does.
  std::string spaced(std::string_view row) const;
  /// Throws a Refusal.
  int64_t count_in(std::string_view row) const;

 private:
  Cells cells_of(std::string_view line) const;

  char delimiter_ = ' ';  ///< A space stands for two or more.
  size_t columns_ = 0;
  size_t position_ = 0;
};

/// A count's cell as a number. Throws a Refusal.
int64_t parse_count(std::string_view cell, bool decimal_comma = false);
/// Whether the line starts as `uniq -c` starts it: with a number that is 7 characters wide, and one space.
bool starts_as_tallied(std::string_view line);

}  // namespace convrig::formats::miopen
