#pragma once

#include <optional>
#include <string_view>

#include "core/problem.h"

namespace convrig::formats::miopen {

/// What the text before a command says about it. Counting goes by the first of these that a problem has.
enum class Tag { execution, none, find };

/// A convolution command, found among whatever else is on its line.
struct FoundCommand {
  std::string_view text;  ///< From BASE to the end of the line.
  Tag tag = Tag::none;
  /// From the name of an API function in the tag, which is all that MIOpen 1.x gives.
  std::optional<Direction> direction;
  /// The line starts with the bare program name, as the driver's echo of its arguments does.
  bool may_be_echo = false;
};

std::optional<FoundCommand> find_command(std::string_view line);

/// Cuts `found.text` where another command follows it on its line, and returns the rest. Empty if none does.
std::string_view split_off_next_command(FoundCommand& found);

/// Whether prose stands between a # and the command, which was found in this line. Without any, the # may be a prompt.
bool is_quoted_in_comment(std::string_view line, const FoundCommand& found);

/// Whether the line runs MIOpenDriver for anything, convolution or not.
bool names_driver(std::string_view line);

}  // namespace convrig::formats::miopen
