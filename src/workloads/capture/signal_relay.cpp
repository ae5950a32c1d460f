#include "workloads/capture/signal_relay.h"

#include <algorithm>

namespace convrig::capture {

SignalRelay::SignalRelay() {
  // Were it inherited as ignored, the program's exit status would be discarded.
  std::signal(SIGCHLD, SIG_DFL);
  sigemptyset(&held_);
  sigaddset(&held_, SIGCHLD);
  // Schedulers send the last two ahead of a time limit, so that a job can save its state.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&held_, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &held_, &before_);
  start_witness();
}

SignalRelay::~SignalRelay() {
  const timespec at_once{};
  while (::sigtimedwait(&held_, nullptr, &at_once) > 0) continue;
  ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

void SignalRelay::start_witness() {
  const auto sleep = process::find_program("sleep");
  if (!sleep) return;
  witness_ = std::make_unique<process::Child>(process::Launch{.arguments = {*sleep, "2147483647"}, .own_group = false});
}

bool SignalRelay::reached_the_group(const siginfo_t& signal) {
  constexpr std::chrono::milliseconds kTimeToDie(200);
  if (!witness_) return signal.si_code == SI_KERNEL;
  const auto ending = witness_->wait_until(process::Clock::now() + kTimeToDie);
  if (!ending) return false;
  // `timeout` signals us, then the group: the second copy is the same request.
  sigset_t repeated;
  sigemptyset(&repeated);
  sigaddset(&repeated, signal.si_signo);
  const timespec at_once{};
  ::sigtimedwait(&repeated, nullptr, &at_once);
  start_witness();
  return ending->signal == signal.si_signo;
}

int SignalRelay::wait(const process::Child& program, process::Clock::time_point deadline) {
  constexpr int64_t kPerSecond = 1'000'000'000;
  const int64_t left = std::max<int64_t>(std::chrono::nanoseconds(deadline - process::Clock::now()).count(), 0);
  const timespec limit{left / kPerSecond, left % kPerSecond};
  siginfo_t signal{};
  if (::sigtimedwait(&held_, &signal, &limit) < 0 || signal.si_signo == SIGCHLD) return 0;
  if (!reached_the_group(signal)) program.send(signal.si_signo);
  return signal.si_signo;
}

}  // namespace convrig::capture
