#include "harness/runners/python/worker.h"

#include <unistd.h>

#include <csignal>

#include "core/kernel_failure.h"
#include "harness/runners/runner.h"
#include "support/process/interrupt.h"

namespace convrig::runners::python {
namespace {

using namespace std::chrono_literals;

constexpr int kChannelDescriptor = 3;
constexpr int kSharedFileDescriptor = 4;
// Importing PyTorch from a cluster's shared disk can take minutes, and is no kernel's fault.
constexpr std::chrono::seconds kStartTimeout = 600s;
constexpr std::chrono::milliseconds kInterruptCheck = 50ms;

}  // namespace

Worker::Worker(process::Launch launch, int shared_file, std::chrono::duration<double> timeout)
    : launch_(std::move(launch)), shared_file_(shared_file), timeout_(timeout) {
  start();
}

const Record& Worker::greeting() {
  if (!running_) start();
  while (!running_->greeting) {
    std::optional<Record> greeting = receive(kInterruptCheck);
    running_->greeting = std::move(greeting);
  }
  return *running_->greeting;
}

void Worker::dismiss() const {
  if (running_) running_->child->send(SIGKILL);
}

Record Worker::ask(const Record& request) {
  send(request);
  for (;;) {
    if (auto answer = reply(kInterruptCheck)) return *std::move(answer);
  }
}

void Worker::send(const Record& request) {
  if (!running_) start();
  // If it is gone, receive() finds that out.
  running_->channel.send(to_json(request));
  if (running_->greeting) allow(timeout_);
}

std::optional<Record> Worker::reply(std::chrono::milliseconds patience) {
  std::optional<Record> message = receive(patience);
  if (running_->greeting || !message) return message;
  running_->greeting = std::move(message);
  allow(timeout_);
  return std::nullopt;
}

void Worker::start() {
  auto [channel, their_end] = process::Channel::open();
  process::Launch launch = launch_;
  // Libraries log to stdout, which is for our results.
  launch.descriptors = {
      {STDOUT_FILENO, STDERR_FILENO}, {kChannelDescriptor, their_end.number()}, {kSharedFileDescriptor, shared_file_}};
  running_ = std::make_unique<Running>(Running{std::move(channel), std::make_unique<process::Child>(launch)});
  allow(kStartTimeout);
}

void Worker::allow(std::chrono::duration<double> time) {
  deadline_ = process::Clock::now() + std::chrono::duration_cast<process::Clock::duration>(time);
}

std::optional<Record> Worker::receive(std::chrono::milliseconds patience) {
  const auto lose = [&](Status status, const std::string& why) {
    running_.reset();
    return KernelFailure(status, why);
  };
  std::string line;
  const process::Channel::Event event = running_->channel.receive(line, process::Clock::now() + patience);
  if (process::interrupted() != 0) throw process::Interrupted{};
  if (event == process::Channel::Event::closed) {
    running_->child->wait_until(process::Clock::now() + 5s);
    throw lose(Status::crashed, "PyTorch's process ended with " + running_->child->kill().describe());
  }
  if (event == process::Channel::Event::timed_out) {
    if (process::Clock::now() < deadline_) return std::nullopt;
    throw lose(Status::timeout, running_->greeting ? fmt::format("no answer from PyTorch in {:g} s", timeout_.count())
                                                   : "PyTorch did not start");
  }
  Record message;
  try {
    message = record_from_json(line);
  } catch (const Refusal&) {
    throw lose(Status::crashed, "PyTorch's process ended in the middle of an answer");
  }
  if (message.find("status") == nullptr) return message;
  const auto status = parse_named<Status>(message.text("status"), "status");
  if (message.flag("lost").value_or(false)) throw lose(status, message.text("message"));
  throw KernelFailure(status, message.text("message"));
}

}  // namespace convrig::runners::python
