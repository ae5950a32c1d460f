#pragma once

#include "support/io/input.h"

namespace convrig {

/// Whether it ends in a backslash or PowerShell's backtick.
bool goes_on(std::string_view line);

/// Whether a word after a > at the start of a line is one of the command's own, rather than a file to write to.
using IsArgument = bool (*)(std::string_view word);

/// A line that goes on from `first`, without the > of a quotation or prompt, or the # of a comment that they share.
std::string_view without_margin(std::string_view line, std::string_view first, IsArgument is_argument = nullptr);

/// A source's lines, each joined with the next while it ends in a backslash or PowerShell's backtick. The no-break
/// spaces of a command that was copied from a web page become spaces.
class ContinuedLines {
 public:
  /// `joint` takes the backslash's place.
  explicit ContinuedLines(Input& input, std::string_view joint = " ", IsArgument is_argument = nullptr)
      : input_(input), joint_(joint), is_argument_(is_argument) {}

  std::optional<std::string_view> next();
  int64_t first_line() const { return first_line_; }
  std::string place() const { return input_.place(first_line_); }

 private:
  std::optional<std::string_view> next_joined();

  Input& input_;
  std::string_view joint_;
  IsArgument is_argument_;
  std::string joined_;
  std::string spaced_;
  int64_t first_line_ = 0;
};

}  // namespace convrig
