#pragma once

#include "cli/options.h"

namespace convrig::cli {

/// The error for a first word that is no command.
std::string explain_unknown_command(std::span<const CommandEntry> commands, const std::string& word);

/// The error for the words that a command does not take.
std::string explain_unexpected(const CommandEntry& command, const std::vector<std::string>& words);

}  // namespace convrig::cli
