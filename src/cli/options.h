#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/messages.h"

namespace CLI {
class App;
}

namespace convrig::cli {

inline constexpr const char* kPurpose = "Capture, translate, verify and time convolutions";

/// What the help, the man page and the shells' completions say about an option.
struct OptionInfo {
  std::vector<std::string> names;  ///< With their dashes; a bare word for positional arguments.
  std::string placeholder;         ///< Empty for a flag. FILE, PATH and FOLDER are completed as such.
  std::string help;
  std::string heading;
  std::vector<std::string> suggestions;

  bool is_positional() const { return !names.front().starts_with('-'); }
};

/// The options of one command. It keeps CLI11, which takes seconds to compile, out of every file but one.
/// `names` is as CLI11 takes it: "-o,--output", or a bare word for positional arguments.
class Options {
 public:
  using Take = std::function<void(const std::string&)>;

  explicit Options(CLI::App& app) : app_(app) {}

  /// Later options are listed under this heading; under an empty one they are hidden.
  void heading(std::string text) { heading_ = std::move(text); }
  void flag(const std::string& names, bool& value, const std::string& help);
  void flag(const std::string& names, const std::function<void()>& seen, const std::string& help);
  /// One value; if the option is repeated, the last. `take` may throw an Error.
  void value(const std::string& names, const std::string& placeholder, const Take& take, const std::string& help);
  void text(const std::string& names, const std::string& placeholder, std::string& value, const std::string& help);
  /// An integer of at least `least`.
  void integer(const std::string& names, int64_t least, const std::function<void(int64_t)>& take,
               const std::string& help);
  /// A positive number of seconds.
  void seconds(const std::string& names, const std::function<void(double)>& take, const std::string& help);
  /// Every value of an option that may be repeated, or every positional argument.
  void each(const std::string& names, const std::string& placeholder, const Take& take, const std::string& help);
  /// As `each`, with values split at commas.
  void list(const std::string& names, const Take& take, const std::string& help);
  /// Values that a shell may offer for the option that was declared last. A placeholder like "a|b" needs none.
  template <typename Strings>
  void suggest(const Strings& values) {
    for (const auto& value : values) shown_.back().suggestions.emplace_back(value);
  }

  const std::vector<OptionInfo>& shown() const { return shown_; }

 private:
  void show(const std::string& names, const std::string& placeholder, const std::string& help);

  CLI::App& app_;
  std::vector<OptionInfo> shown_;
  std::string heading_ = "Options";
};

/// A command declares its options, and is run once they are filled in.
class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Options& options) = 0;
  /// Offers the words after "--". A command that does not take them gets them as positional arguments.
  virtual bool take_program(const std::vector<std::string>& /*words*/) { return false; }
  /// Returns the exit status. An exception is shown as an error, and gives 2.
  virtual int run(Messages& messages) = 0;
};

struct CommandEntry {
  const char* name;
  const char* summary;  ///< Empty for a command that only convrig itself starts.
  const char* example;
  std::unique_ptr<Command> (*make)();
  const char* purpose = "";       ///< Its heading in the list of commands.
  const char* common_flags = "";  ///< Those that its help shows first, with spaces between.
  const char* usage = "";         ///< For a command whose arguments do not show how it is called.
};

/// The options that a user is told about, in the order of their declaration.
std::vector<OptionInfo> options_of(const CommandEntry& entry);

/// Parses the command line, runs the command that it names, and returns the exit status.
int dispatch(std::span<const CommandEntry> commands, int argc, char** argv);

}  // namespace convrig::cli
