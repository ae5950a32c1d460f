#pragma once

#include "support/io/continued_lines.h"

namespace convrig::formats::miopen {

/// A command may be wrapped anywhere, and its first part is often a valid command for another problem. So the next line
/// is joined in whichever way goes on with whole pairs of a flag and a value.
Joint command_joint(std::string_view line, std::string_view next);
/// Whether a line without a command, which was not joined to the one above, has flags that the latter lacks and that
/// would change its problem. An empty line, or decoration that is not known, may have parted the two.
bool may_go_on_with(std::string_view command, std::string_view line);

}  // namespace convrig::formats::miopen
