#pragma once

#include <functional>

#include "support/io/input.h"

namespace convrig {

/// What stood between a line and the next before they were broken apart.
enum class Joint {
  none,      ///< They were never one.
  space,     ///< As where a mail client wraps.
  nothing,   ///< As where a terminal wraps.
  doubtful,  ///< Either reading is possible, and they differ. The two are joined with a space, and are to be refused.
};

/// How a format tells. Both lines are trimmed, and neither is empty.
using FindJoint = std::function<Joint(std::string_view line, std::string_view next)>;

/// The cause with which a reader refuses a line that has a doubtful joint.
inline constexpr std::string_view kDoubtfulWrap =
    "it may be wrapped onto the next line; join the two, or put an empty line between them";

/// Appends to the input's latest line, from `start` in `text` on, the lines onto which it was wrapped. Returns false if
/// a joint was doubtful.
bool join_wrapped(Input& input, const FindJoint& find_joint, std::string& text, size_t start = 0);

/// A source's commands: its lines, each joined with the next while it ends in a backslash or PowerShell's backtick, or
/// was wrapped. The no-break spaces of a command that was copied from a web page become spaces.
class ContinuedLines {
 public:
  struct Rules {
    FindJoint wrapped;
    /// Whether nothing, and not a space, takes a backslash's place. `before` has any space that stood before it.
    bool (*glues)(std::string_view before, std::string_view next) = nullptr;
    /// Whether a word after a > at the start of a line is one of the command's own, rather than a file to write to.
    bool (*is_argument)(std::string_view word) = nullptr;
  };

  ContinuedLines(Input& input, Rules rules) : input_(input), rules_(std::move(rules)) {}

  std::optional<std::string_view> next();
  std::string_view text() const { return std::string_view(joined_).substr(margin_size_); }
  std::string_view margin() const { return std::string_view(joined_).substr(0, margin_size_); }
  /// That line with its margin.
  std::string_view whole() const { return joined_; }
  bool is_certain() const { return is_certain_; }
  /// Throws a Refusal if that line has a doubtful joint.
  void require_certain() const;
  int64_t first_line() const { return first_line_; }
  std::string place() const { return input_.place(first_line_); }

 private:
  std::string_view continuation(std::string_view line) const;
  bool join_continued();

  Input& input_;
  Rules rules_;
  std::string joined_;
  size_t margin_size_ = 0;
  int64_t first_line_ = 0;
  bool is_certain_ = true;
};

}  // namespace convrig
