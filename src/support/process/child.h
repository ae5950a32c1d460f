#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/process/descriptor.h"

namespace convrig::process {

using Clock = std::chrono::steady_clock;

/// Both ends of a pipe whose closing kills a process group.
using Lifeline = std::array<Descriptor, 2>;

/// How to start a program. No shell is involved.
struct Launch {
  std::vector<std::string> arguments;  ///< The first is looked up on PATH unless it holds a slash.
  /// Changes to our environment; no value removes the variable.
  std::vector<std::pair<std::string, std::optional<std::string>>> environment;
  /// Pairs of (the child's descriptor, ours). Of 0, 1 and 2, those not listed are shared with us.
  std::vector<std::pair<int, int>> descriptors;
  /// Its own process group keeps the terminal's Ctrl-C from it, and lets us kill whatever it starts.
  bool own_group = true;
  /// Its working directory, if not ours. A relative path of the program would start from there.
  std::string directory;
};

struct Ending {
  int exit_code = 0;  ///< As a shell reports it: 128 + the signal, if one ended the process.
  int signal = 0;

  /// "exit status 1", "signal 11 (Segmentation fault)".
  std::string describe() const;
};

/// A running child, however it was started. It is killed, with all that it started, when this object goes.
class Process {
 public:
  virtual ~Process() = default;
  /// Nothing if it is still running at the deadline. When it ends, the rest of its own group is killed.
  virtual std::optional<Ending> wait_until(Clock::time_point deadline) = 0;
  /// Sends the signal to it, or to its own group.
  virtual void send(int signal) const = 0;
};

/// A running program. It is killed when this object goes, and when the thread that started it ends, however that ends.
/// The rest of its own group is killed when this process ends, even by SIGKILL.
class Child final : public Process {
 public:
  /// Throws std::system_error if the program cannot be started.
  explicit Child(const Launch& launch);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() override { kill(); }

  pid_t pid() const { return pid_; }
  std::optional<Ending> wait_until(Clock::time_point deadline) override;
  void send(int signal) const override;
  /// Kills it and its own group, and waits for it. Gives its real ending if it had already ended.
  Ending kill();

 private:
  void reap();

  pid_t pid_ = -1;
  bool own_group_;
  Lifeline lifeline_;
  std::optional<Ending> ending_;
};

/// The executable that a name or path stands for, if there is one.
std::optional<std::string> find_program(const std::string& name);

}  // namespace convrig::process
