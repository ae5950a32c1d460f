#include "cli/help.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/terminal.h"
#include "support/text.h"

namespace convrig::cli {
namespace {

std::string help_item(const std::string& name, std::string_view text, size_t column) {
  const std::string lead = fmt::format("  {:<{}}", name, column - 2);
  if (name.size() + 4 <= column) return paragraph(lead, text);
  return "  " + name + '\n' + paragraph(std::string(column, ' '), text);
}

std::string option_item(const OptionInfo& option) {
  constexpr size_t kTextColumn = 26;
  const std::string value = option.placeholder.empty() || option.is_positional() ? "" : ' ' + option.placeholder;
  return help_item(join(option.names, ",") + value, option.help, kTextColumn);
}

}  // namespace

std::string main_help(std::span<const CommandEntry> commands) {
  constexpr size_t kTextColumn = 13;
  std::string text = fmt::format("{}\nUsage: convrig COMMAND [OPTIONS]\n\nCommands:\n", kPurpose);
  std::string_view purpose;
  for (const CommandEntry& entry : commands) {
    if (*entry.summary == 0) continue;
    if (purpose != entry.purpose) text += fmt::format(" {}\n", purpose = entry.purpose);
    text += help_item(entry.name, entry.summary, kTextColumn);
  }
  return text + "\nOptions:\n" + help_item("-h,--help", "Print this help", kTextColumn) +
         help_item("--version", "Print the version", kTextColumn) +
         "\nExample:\n  convrig run resnet50\n\n'convrig COMMAND --help' lists a command's options.\n";
}

std::string command_help(const CommandEntry& entry) {
  std::vector<OptionInfo> options = options_of(entry);
  std::string usage = fmt::format("convrig {} [OPTIONS]", entry.name);
  std::vector<std::pair<std::string, std::string>> sections;
  const auto add = [&](const std::string& heading, const OptionInfo& option) {
    auto section = std::ranges::find(sections, heading, &decltype(sections)::value_type::first);
    if (section == sections.end()) section = sections.insert(section, {heading, ""});
    section->second += option_item(option);
  };
  for (const OptionInfo& option : options) {
    if (!option.is_positional()) continue;
    usage += fmt::format(" [{}...]", option.names.front());
    add("Arguments", option);
  }
  std::erase_if(options, std::mem_fn(&OptionInfo::is_positional));
  for (const std::string_view flag : split_words(entry.common_flags)) {
    std::erase_if(options, [&](const OptionInfo& option) {
      const bool is_it = std::ranges::count(option.names, flag) > 0;
      if (is_it) add("Common options", option);
      return is_it;
    });
  }
  for (const OptionInfo& option : options) add(option.heading, option);

  std::string text = paragraph("", entry.summary) + paragraph("Usage: ", *entry.usage != 0 ? entry.usage : usage);
  for (const auto& [heading, items] : sections) text += fmt::format("\n{}:\n{}", heading, items);
  return text + fmt::format("\nExample:\n  {}\n", entry.example);
}

}  // namespace convrig::cli
