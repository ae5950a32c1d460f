#pragma once

#include <string_view>

#include "cli/options.h"

namespace convrig::cli {

struct CommandInfo {
  CommandEntry entry;
  std::vector<OptionInfo> options;
};

using Manual = std::vector<CommandInfo>;

/// convrig(1), and convrig-COMMAND(1), in roff.
std::string main_man_page(const Manual& manual);
std::string man_page(const CommandInfo& command);

std::string bash_completion(const Manual& manual);
std::string zsh_completion(const Manual& manual);
std::string fish_completion(const Manual& manual);

/// The text with `escape` before each of the `special` characters.
inline std::string escaped(std::string_view text, std::string_view special, std::string_view escape = "\\") {
  std::string result;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) result += escape;
    result += c;
  }
  return result;
}

}  // namespace convrig::cli
