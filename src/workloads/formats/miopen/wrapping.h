#pragma once

#include "support/io/continued_lines.h"

namespace convrig::formats::miopen {

/// A command may be wrapped anywhere, and its first part is often a valid command for another problem. So the next line
/// is joined in whichever way goes on with whole pairs of a flag and a value.
Joint command_joint(std::string_view line, std::string_view next);

}  // namespace convrig::formats::miopen
