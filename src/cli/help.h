#pragma once

#include <span>
#include <string>

#include "cli/options.h"

// What --help prints, within the terminal's width.
namespace convrig::cli {

/// The commands, grouped by their purpose.
std::string main_help(std::span<const CommandEntry> commands);
/// The command's arguments, its common flags, and then the others by subject.
std::string command_help(const CommandEntry& entry);

}  // namespace convrig::cli
