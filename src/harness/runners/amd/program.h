#pragma once

#include <functional>

#include "harness/runners/amd/cards.h"
#include "harness/runners/runner.h"
#include "support/process/transcript.h"

namespace convrig::runners::amd {

/// The flags that only AMD's programs have.
struct Options {
  std::string profiler_path;
  std::string driver_path;
  std::string split_k;  ///< Empty to sweep.
  std::string profiler_output;
  /// The program need not exist, and nothing is measured: only commands() is called.
  bool dry_run = false;
  /// If set, gets each line that a program prints for a problem. Several runners may call it at once.
  std::function<void(const std::string&)> echo;
};

using Words = std::vector<std::string>;

/// What a program printed, without colours or carriage returns, and how it ended.
struct Output {
  Words lines;
  process::Ending ending;
  bool timed_out = false;

  /// The first line with this text in it, or null.
  const std::string* line_with(std::string_view text) const;
};

/// What differs from one start of a program to the next.
struct Start {
  Words arguments;
  /// Changes to its environment; no value removes the variable.
  std::vector<std::pair<std::string, std::optional<std::string>>> variables;
  std::string directory;  ///< Its working directory, if not ours.
  /// If set, it sees each line, and may shorten it or empty it before it is kept.
  std::function<void(std::string& line)> sift;
};

/// A runner that starts a program for each problem.
class ProgramRunner : public Runner {
 public:
  std::vector<Setup> setups() const override { return {setup_}; }
  std::vector<Result> run(const Problem& problem) override;
  /// Shell lines that do what run() would begin with. Throws a Refusal for a problem that the program cannot state.
  Words commands(const Problem& problem);

 protected:
  struct Program {
    std::string backend;
    std::string name;
    std::string flag;  ///< The one that gives its path.
    std::string path;  ///< That flag's value: the program, a folder that holds it, or nothing.
  };

  ProgramRunner(const Program& program, const Card& card, Settings settings, Options options);

  /// Both throw a Refusal for a problem that the program cannot state.
  virtual Words first_commands(const Problem& problem) = 0;
  virtual std::vector<Result> measure(const Problem& problem) = 0;

  /// A shell line that starts the program. `prefix` sets variables, and is quoted already.
  std::string command(Words arguments, const std::string& prefix = "") const;
  /// Throws Interrupted.
  Output execute(const Start& start) const;
  /// For a quick question about the program itself. Nothing on a dry run without the program. Throws an Error if it
  /// cannot run at all.
  std::optional<Output> ask(const Words& arguments) const;
  /// A variable for the program, or with no value its removal.
  void set_variable(const std::string& name, const std::optional<std::string>& value);

  Result blank() const { return setup_.blank_result(settings_.cache); }
  /// The row for a run that ended before it should have: a time-out, a crash, no memory, or another error.
  Result failure(const Output& output) const;

  Settings settings_;
  Options options_;
  Setup setup_;

 private:
  Output run_program(const Start& start, bool for_problem) const;
  void note_libraries();
  std::chrono::duration<double> timeout() const;

  std::string name_;
  bool exists_ = false;
  process::Launch launch_;
  Words shown_variables_;
};

/// The program with this name on PATH or in ROCm's own folder.
std::optional<std::string> find_installed(const std::string& name);
/// The same, but throws an Error if there is none.
std::string locate(const std::string& name);

}  // namespace convrig::runners::amd
