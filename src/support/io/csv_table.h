#pragma once

#include <string>
#include <vector>

#include "support/io/continued_lines.h"
#include "support/record.h"

// CSV as spreadsheets and scripts save it: commas, semicolons or tabs; quoted cells; titles, comments and blank rows.
namespace convrig {

using Cells = std::vector<std::string>;
inline constexpr std::string_view kDelimiters = ",;\t|";

/// One line's cells, without quotes and the space around them.
Cells split_cells(std::string_view line, char delimiter);
/// Whether the text starts with a # that is no spreadsheet's error, such as #N/A.
bool is_comment(std::string_view text);
/// A header's cell as a record's key: "Pad Begin" is "pad_begin".
std::string key_of_heading(std::string_view heading);
/// "32.0", as data frames write integers, is "32". Any other text is returned as it is.
std::string_view without_zero_fraction(std::string_view cell);

/// A table's rows as records, keyed by its header.
class CsvTable {
 public:
  /// Whether a row, its cells turned into keys, is the table's header.
  using IsHeader = bool (*)(const Cells& keys);

  /// Whether one of the first lines of the text is such a header.
  static bool shows_in(std::string_view text, IsHeader is_header);

  /// `wrapped` is for a table whose cells show where a row was wrapped. It sees each delimiter as " | ".
  CsvTable(Input& input, IsHeader is_header, FindJoint wrapped = nullptr)
      : input_(input), is_header_(is_header), wrapped_(std::move(wrapped)) {}

  /// Moves to the next row below a header. A later header, as in joined files, replaces the first.
  bool next();
  /// The row, all of it as text. Throws a Refusal if its cells do not fit the header.
  Record record() const;
  /// The header; empty until one is found.
  const Cells& keys() const { return keys_; }
  const Cells& cells() const { return cells_; }
  char delimiter() const { return delimiter_; }
  /// Where the row starts.
  int64_t line() const { return line_; }
  std::string place() const { return input_.place(line_); }

 private:
  bool is_row(std::string_view line) const;
  Joint joint_of(std::string_view line, std::string_view next) const;
  void read_row(std::string_view line);

  Input& input_;
  IsHeader is_header_;
  FindJoint wrapped_;
  char delimiter_ = ',';
  bool has_margins_ = false;
  bool is_after_gap_ = false;  ///< An empty line has come since the last row, so prose may follow.
  bool is_certain_ = true;
  std::string row_;
  Cells keys_;
  Cells cells_;
  int64_t line_ = 0;
  bool quote_is_open_ = false;
};

}  // namespace convrig
