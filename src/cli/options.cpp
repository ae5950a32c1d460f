#include "cli/options.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/help.h"
#include "cli/usage_errors.h"
#include "support/error.h"
#include "support/text.h"

namespace convrig::cli {
namespace {

constexpr size_t kLongestList = 10'000;

std::string long_name(const std::string& names) {
  const size_t begin = names.find("--");
  return begin == std::string::npos ? names : names.substr(begin, names.find(',', begin) - begin);
}

// The command that the words name; null if they only ask about the program.
const CommandEntry* command_named_by(std::span<const CommandEntry> commands, const std::vector<std::string>& words) {
  if (words.empty() || words[0] == "-h" || words[0] == "--help" || words[0] == "--version") return nullptr;
  for (const CommandEntry& entry : commands) {
    if (words[0] == entry.name) return &entry;
  }
  throw Error("{}", explain_unknown_command(commands, words[0]));
}

// Only this command's options are declared: declaring them all would take longer than a short command does.
int parse_and_run(CLI::App& app, const CommandEntry& entry, std::vector<std::string> words, Messages& messages) {
  const std::unique_ptr<Command> command = entry.make();
  Options options(*app.get_subcommand(entry.name));
  command->declare(options);
  const auto dashes = std::find(words.begin(), words.end(), "--");
  if (dashes != words.end() && command->take_program({dashes + 1, words.end()})) words.erase(dashes, words.end());
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ExtrasError&) {
    std::vector<std::string> unexpected = app.remaining(true);
    std::erase(unexpected, "--");
    if (unexpected.empty()) throw;
    throw Error("{}", explain_unexpected(entry, unexpected));
  } catch (const CLI::ArgumentMismatch&) {
    const auto is_last = [&](const OptionInfo& option) { return std::ranges::count(option.names, words.back()) > 0; };
    const auto option = std::ranges::find_if(options.shown(), is_last);
    if (option == options.shown().end() || option->placeholder.empty()) throw;
    throw Error("{} needs a value; 'convrig {} --help' says which", words.back(), entry.name);
  }
  try {
    return command->run(messages);
  } catch (const Error& error) {
    if (words.size() > 1 || *entry.example == 0 || entry.example == "convrig " + words[0]) throw;
    messages.say(fmt::format("error: {}", error.what()));
    messages.say(fmt::format("for example: {}", entry.example));
    return static_cast<int>(ExitCode::usage);
  }
}

}  // namespace

void Options::show(const std::string& names, const std::string& placeholder, const std::string& help) {
  if (heading_.empty()) return;
  shown_.push_back({.placeholder = placeholder, .help = help, .heading = heading_});
  for (const std::string_view name : split(names, ',')) shown_.back().names.emplace_back(name);
  if (contains(placeholder, "|")) suggest(split(placeholder, '|'));
}

void Options::flag(const std::string& names, bool& value, const std::string& help) {
  flag(
      names, [&value] { value = true; }, help);
}

void Options::flag(const std::string& names, const std::function<void()>& seen, const std::string& help) {
  app_.add_flag_callback(names, seen, help)->group(heading_);
  show(names, "", help);
}

void Options::value(const std::string& names, const std::string& placeholder, const Take& take,
                    const std::string& help) {
  app_.add_option_function<std::string>(names, take, help)
      ->type_name(placeholder)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
      ->group(heading_);
  show(names, placeholder, help);
}

void Options::text(const std::string& names, const std::string& placeholder, std::string& value,
                   const std::string& help) {
  this->value(
      names, placeholder, [&value](const std::string& given) { value = given; }, help);
}

void Options::integer(const std::string& names, int64_t least, const std::function<void(int64_t)>& take,
                      const std::string& help) {
  const auto checked = [=](const std::string& given) {
    const int64_t number = parse_integer(given, long_name(names));
    if (number < least) throw Error("{} is {}; it must be at least {}", long_name(names), number, least);
    take(number);
  };
  value(names, "N", checked, help);
}

void Options::seconds(const std::string& names, const std::function<void(double)>& take, const std::string& help) {
  const auto checked = [=](const std::string& given) {
    constexpr double kLongest = 1e9;  // Beyond this, a deadline in nanoseconds would overflow.
    const auto number = to_real(given);
    if (!number || *number <= 0) throw Error("{} is {}; expected seconds above 0", long_name(names), in_quotes(given));
    take(std::min(*number, kLongest));
  };
  value(names, "SECONDS", checked, help);
}

void Options::each(const std::string& names, const std::string& placeholder, const Take& take,
                   const std::string& help) {
  const auto take_all = [=](const std::vector<std::string>& values) {
    for (const std::string& given : values) take(given);
  };
  app_.add_option_function<std::vector<std::string>>(names, take_all, help)
      ->type_name(placeholder)
      ->allow_extra_args(!names.starts_with('-'))
      ->group(heading_);
  show(names, placeholder, help);
}

void Options::list(const std::string& names, const Take& take, const std::string& help) {
  const auto take_parts = [=, taken = std::make_shared<size_t>()](const std::string& given) {
    for (const std::string_view part : split(given, ',')) {
      if (++*taken > kLongestList)
        throw Error("{} has more values than the limit of {}", long_name(names), kLongestList);
      take(std::string(trim(part)));
    }
  };
  each(names, names.starts_with('-') ? "LIST" : "", take_parts, help);
}

std::vector<OptionInfo> options_of(const CommandEntry& entry) {
  CLI::App unused;
  Options options(unused);
  entry.make()->declare(options);
  return options.shown();
}

int dispatch(std::span<const CommandEntry> commands, int argc, char** argv) {
  constexpr int kUsage = static_cast<int>(ExitCode::usage);
  CLI::App app(kPurpose, "convrig");
  app.set_version_flag("--version", "convrig " CONVRIG_VERSION);
  app.require_subcommand(0, 1);
  app.formatter_fn([&](auto&&...) { return main_help(commands); });
  for (const CommandEntry& entry : commands) {
    app.add_subcommand(entry.name)->formatter_fn([&entry](auto&&...) { return command_help(entry); });
  }
  std::vector<std::string> words(argv + 1, argv + argc);
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }

  Messages messages;
  try {
    if (const CommandEntry* entry = command_named_by(commands, words))
      return parse_and_run(app, *entry, words, messages);
    if (!words.empty()) app.parse(std::vector{words[0]});
    std::cerr << app.help();
    return kUsage;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    messages.say(fmt::format("error: {}", error.what()));
    return kUsage;
  } catch (const std::bad_alloc&) {
    messages.say(
        "error: the host is out of memory; raise this process's limit ('ulimit -v', or its container's), or give it "
        "less at a time, as with --start and --end");
    return kUsage;
  } catch (const std::exception& error) {
    messages.say(fmt::format("error: {}", error.what()));
    return kUsage;
  }
}

}  // namespace convrig::cli
