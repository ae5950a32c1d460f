#include <fmt/core.h>

#include "cli/manual.h"
#include "support/text.h"

namespace convrig::cli {
namespace {

enum class Paths { none, files, folders };

Paths paths_of(const OptionInfo& option) {
  if (option.placeholder == "FOLDER") return Paths::folders;
  const bool names_files = option.is_positional() && option.names.front() != "MODEL";
  return names_files || option.placeholder == "FILE" || option.placeholder == "PATH" ? Paths::files : Paths::none;
}

constexpr const char* kBashScript = R"sh(_convrig() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} words= flags= paths= done= i
  for ((i = 2; i < COMP_CWORD; i++)); do
    [[ ${{COMP_WORDS[i]}} == -- ]] || continue
    if declare -F _command_offset >/dev/null; then _command_offset $((i + 1)); else compopt -o default; fi
    return
  done
  # Bash makes three words of --flag=value.
  if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=${{COMP_WORDS[COMP_CWORD-2]}}; fi
  if ((COMP_CWORD == 1)); then
    words='{}' flags='--help --version'
  else
    case "${{COMP_WORDS[1]}} $previous" in
{}    esac
  fi
  if [[ $current == -* ]]; then words=$flags paths=; fi
  if [[ ! $paths && $current == *,* ]]; then done=${{current%,*}},; fi
  mapfile -t COMPREPLY < <(compgen -P "$done" -W "$words" -- "${{current#"$done"}}"; [[ $paths ]] && compgen "$paths" -- "$current")
  if [[ $paths ]]; then compopt -o filenames 2>/dev/null; fi
  return 0
}}
complete -F _convrig convrig
)sh";

std::string bash_values(const OptionInfo& option) {
  constexpr const char* kCompgenFlags[] = {"", "-f", "-d"};
  return fmt::format("words='{}' paths={}", join(option.suggestions, " "),
                     kCompgenFlags[static_cast<size_t>(paths_of(option))]);
}

std::string bash_cases(const CommandInfo& command) {
  std::string cases;
  std::string otherwise = "flags='--help";
  std::string positional;
  for (const OptionInfo& option : command.options) {
    if (option.is_positional()) {
      positional = bash_values(option);
      continue;
    }
    for (const std::string& name : option.names) {
      otherwise += ' ' + name;
      if (option.placeholder.empty()) continue;
      cases += fmt::format("      '{} {}') {} ;;\n", command.entry.name, name, bash_values(option));
    }
  }
  return fmt::format("{}      '{} '*) {}' {} ;;\n", cases, command.entry.name, otherwise,
                     positional.empty() ? "words=$flags" : positional);
}

std::string zsh_quoted(std::string_view text) { return '\'' + escaped(text, "'", "'\\'") + '\''; }

std::string zsh_action(const OptionInfo& option) {
  const std::string words = join(option.suggestions, " ");
  if (paths_of(option) == Paths::folders) return "_files -/";
  if (paths_of(option) == Paths::files) {
    return words.empty() ? "_files" : fmt::format(R"sh(_alternative "files:file:_files" "names:name:({})")sh", words);
  }
  return words.empty() ? " " : "_sequence compadd - " + words;
}

std::string zsh_arguments(const CommandInfo& command) {
  std::string arguments;
  for (const OptionInfo& option : command.options) {
    const std::string value = fmt::format(":{}:{}", escaped(option.placeholder, ":"), zsh_action(option));
    for (const std::string& name : option.names) {
      const bool joins_value = !option.placeholder.empty() && name.starts_with("--");
      const std::string spec =
          option.is_positional() ? fmt::format("*:{}:{}", name, zsh_action(option))
                                 : fmt::format("*{}{}[{}]{}", name, joins_value ? "=" : "",
                                               escaped(option.help, "[]:$\\"), option.placeholder.empty() ? "" : value);
      arguments += " \\\n    " + zsh_quoted(spec);
    }
  }
  return arguments;
}

std::string fish_quoted(std::string_view text) { return '\'' + escaped(text, "'\\") + '\''; }

std::string fish_line(const CommandInfo& command, const OptionInfo& option) {
  std::string line = fmt::format("complete -c convrig -n '__convrig_in {}'", command.entry.name);
  if (!option.is_positional()) {
    for (const std::string& name : option.names) {
      line += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    }
    line += " -d " + fish_quoted(option.help) + (option.placeholder.empty() ? "" : " -r");
  }
  if (!option.suggestions.empty()) line += " -a " + fish_quoted(join(option.suggestions, " "));
  return line + (paths_of(option) == Paths::none ? " -f\n" : " -F\n");
}

}  // namespace

std::string bash_completion(const Manual& manual) {
  std::vector<std::string> names;
  std::string cases;
  for (const CommandInfo& command : manual) {
    names.emplace_back(command.entry.name);
    cases += bash_cases(command);
  }
  return fmt::format(kBashScript, join(names, " "), cases);
}

std::string zsh_completion(const Manual& manual) {
  std::string summaries;
  std::string cases;
  for (const CommandInfo& command : manual) {
    summaries += "\n    " + zsh_quoted(fmt::format("{}:{}", command.entry.name, command.entry.summary));
    cases += fmt::format("  {}) _arguments --help{} ;;\n", command.entry.name, zsh_arguments(command));
  }
  return fmt::format(R"sh(#compdef convrig
if ((CURRENT == 2)); then
  local -a summaries=({})
  _describe command summaries
  return
fi
local dashes=${{words[(i)--]}}
if ((dashes < CURRENT)); then
  shift $dashes words
  ((CURRENT -= dashes))
  _normal
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)sh",
                     summaries, cases);
}

std::string fish_completion(const Manual& manual) {
  std::string script = R"sh(function __convrig_in
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"; and not contains -- -- $words
end
)sh";
  for (const CommandInfo& command : manual) {
    script += fmt::format("complete -c convrig -n __convrig_in -f -a {} -d {}\n", command.entry.name,
                          fish_quoted(command.entry.summary));
    for (const OptionInfo& option : command.options) script += fish_line(command, option);
  }
  return script;
}

}  // namespace convrig::cli
