#pragma once

#include <csignal>
#include <memory>

#include "support/process/child.h"

namespace convrig::capture {

/// While it exists, signals that would end us are held back, so that we outlive the program that we watch. The program
/// shares our process group, and gets each signal exactly once: from the sender if that addressed the group, as
/// Ctrl-C does, and otherwise from us.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  /// Returns at the deadline, when a child has ended, or after a signal: then with its number, otherwise with 0.
  int wait(const process::Child& program, process::Clock::time_point deadline);

 private:
  void start_witness();
  bool reached_the_group(const siginfo_t& signal);

  sigset_t held_{};
  sigset_t before_{};
  /// An idle member of our group. A signal does not say whom else it was sent to, but this one's death does.
  std::unique_ptr<process::Child> witness_;
};

}  // namespace convrig::capture
