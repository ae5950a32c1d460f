#include "cli/usage_errors.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"
#include "workloads/zoo/spelling.h"

namespace convrig::cli {
namespace {

std::string suggestion_or(const std::string& otherwise, std::string_view typed,
                          const std::vector<std::string_view>& names) {
  const std::vector<std::string_view> closest = zoo::closest_names(typed, names);
  return closest.empty() ? otherwise : fmt::format("did you mean {}?", join(closest, " or "));
}

}  // namespace

std::string explain_unknown_command(std::span<const CommandEntry> commands, const std::string& word) {
  std::vector<std::string_view> names;
  for (const CommandEntry& entry : commands) {
    if (*entry.summary != 0) names.emplace_back(entry.name);
  }
  const std::string choices = "start with one of " + join(names, ", ");
  return fmt::format("{} is no command; {}", in_quotes(word), suggestion_or(choices, word, names));
}

std::string explain_unexpected(const CommandEntry& command, const std::vector<std::string>& words) {
  const std::vector<OptionInfo> options = options_of(command);
  std::vector<std::string_view> flags;
  for (const OptionInfo& option : options) {
    if (!option.is_positional()) flags.insert(flags.end(), option.names.begin(), option.names.end());
  }
  const auto has = [&](std::string_view flag) { return std::find(flags.begin(), flags.end(), flag) != flags.end(); };
  const std::string first = words.front().substr(0, words.front().find('='));
  std::string cure = fmt::format("'convrig {} --help' says what it takes", command.name);
  const bool is_misspelt = first.starts_with("--") && !zoo::closest_names(first, flags).empty();
  if (first.starts_with('-')) cure = suggestion_or(cure, first, flags);
  if ((first == "-o" || first == "--output") && has("--db")) {
    cure = "--db FILE keeps the results, and --format chooses what goes to stdout";
  } else if (contains(command.usage, "-- PROGRAM") && !is_misspelt) {
    cure = fmt::format("a program and its arguments go after --; see 'convrig {} --help'", command.name);
  } else if (first.starts_with('-') && words.size() > 2 && has("--cmd")) {
    cure = "if this is another program's command line, put it in quotes";
  }
  return fmt::format("'convrig {}' does not take {}; {}", command.name, in_quotes(first), cure);
}

}  // namespace convrig::cli
