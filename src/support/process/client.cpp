#include "support/process/client.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "support/process/interrupt.h"

namespace convrig::process {
namespace {

// Each waking briefly takes a core from whatever the child is timing.
constexpr Seconds kWakeInterval{0.5};
// Between closing its channel and ending, a child may still give up a GPU or write a core file.
constexpr Seconds kTimeToEnd{5};

Clock::time_point from_now(Seconds time) {
  constexpr Seconds kForever{1e9};  // Much more would overflow the clock.
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::min(time, kForever));
}

void check_interrupt() {
  if (interrupted() != 0) throw Interrupted();
}

}  // namespace

Client::Client(Launch launch)
    : Client([&](int channel) {
        const Descriptor nothing = open_null();
        // Of two pairs for one descriptor, the later stands.
        launch.descriptors.insert(
            launch.descriptors.begin(),
            {{STDIN_FILENO, nothing.number()}, {STDOUT_FILENO, STDERR_FILENO}, {kChannelDescriptor, channel}});
        return std::make_unique<Child>(launch);
      }) {}

Client::Client(const Start& start) {
  auto [ours, theirs] = Channel::open();
  channel_ = std::move(ours);
  process_ = start(theirs.number());
}

void Client::allow(Seconds time) {
  allowed_ = time;
  deadline_ = from_now(time);
}

Record Client::receive() {
  for (;;) {
    if (std::optional<Record> record = receive(kWakeInterval)) return *std::move(record);
  }
}

std::optional<Record> Client::receive(Seconds patience) {
  std::string line;
  Channel::Event event = channel_->receive(line, std::min(deadline_, from_now(patience)));
  check_interrupt();
  if (event == Channel::Event::timed_out) {
    // Something that the child forked may keep the channel open after the child has died.
    if (!process_->wait_until(Clock::now())) {
      check_deadline();
      return std::nullopt;
    }
    event = channel_->receive(line, Clock::now());
  }
  if (event != Channel::Event::line) report_end();
  try {
    return record_from_json(line);
  } catch (const Refusal&) {
    report_end();  // It died in the middle of the line.
  }
}

void Client::check_deadline() {
  check_interrupt();
  if (Clock::now() < deadline_) return;
  process_.reset();
  throw Lost(fmt::format("timed out after {:g} s", allowed_.count()), std::nullopt, true);
}

void Client::report_end() {
  const std::optional<Ending> ending = process_->wait_until(from_now(kTimeToEnd));
  process_.reset();
  check_interrupt();  // A scheduler's signal reaches the child too.
  throw Lost(ending ? "ended with " + ending->describe() : "stopped answering", ending, false);
}

void Client::hang_up(Seconds grace) {
  channel_.reset();
  if (process_) process_->wait_until(from_now(grace));
  process_.reset();
}

void Client::dismiss() const {
  if (process_) process_->send(SIGKILL);
}

}  // namespace convrig::process
