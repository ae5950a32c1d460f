#include "support/process/interrupt.h"

#include <atomic>
#include <csignal>
#include <cstdio>

namespace convrig::process {
namespace {

std::atomic<int> caught_signal{0};

}  // namespace

void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue;  // Started under nohup.
    action.sa_handler = [](int number) { caught_signal = number; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    ::sigaction(signal, &action, nullptr);
  }
}

int interrupted() { return caught_signal; }

int take_interrupt() { return caught_signal.exchange(0); }

void end_if_interrupted() {
  if (caught_signal == 0) return;
  std::fflush(nullptr);
  std::signal(caught_signal, SIG_DFL);
  std::raise(caught_signal);
}

}  // namespace convrig::process
