#pragma once

#include "cli/options.h"

namespace convrig::cli {

/// The table of commands. The help, the man pages and the shells' completions all come from it.
std::span<const CommandEntry> all_commands();

}  // namespace convrig::cli
