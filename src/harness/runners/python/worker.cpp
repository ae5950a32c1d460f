#include "harness/runners/python/worker.h"

#include "core/kernel_failure.h"
#include "harness/runners/runner.h"

namespace convrig::runners::python {
namespace {

using namespace std::chrono_literals;

constexpr int kSharedFileDescriptor = 4;
// Importing PyTorch from a cluster's shared disk can take minutes, and is no kernel's fault.
constexpr std::chrono::seconds kStartTimeout = 600s;
constexpr std::chrono::milliseconds kInterruptCheck = 50ms;

}  // namespace

Worker::Worker(process::Launch launch, int shared_file, std::chrono::duration<double> timeout)
    : launch_(std::move(launch)), timeout_(timeout) {
  launch_.descriptors = {{kSharedFileDescriptor, shared_file}};
  start();
}

const Record& Worker::greeting() {
  if (!client_) start();
  while (!greeting_) greeting_ = receive(kInterruptCheck);
  return *greeting_;
}

void Worker::dismiss() const {
  if (client_) client_->dismiss();
}

Record Worker::ask(const Record& request) {
  send(request);
  for (;;) {
    if (auto answer = reply(kInterruptCheck)) return *std::move(answer);
  }
}

void Worker::send(const Record& request) {
  if (!client_) start();
  client_->send(request);
  if (greeting_) client_->allow(timeout_);
}

std::optional<Record> Worker::reply(std::chrono::milliseconds patience) {
  std::optional<Record> message = receive(patience);
  if (greeting_ || !message) return message;
  greeting_ = std::move(message);
  client_->allow(timeout_);
  return std::nullopt;
}

void Worker::start() {
  greeting_.reset();
  client_.emplace(launch_);
  client_->allow(kStartTimeout);
}

std::optional<Record> Worker::receive(std::chrono::milliseconds patience) {
  std::optional<Record> message;
  try {
    message = client_->receive(patience);
  } catch (const process::Lost& lost) {
    client_.reset();
    if (!lost.timed_out) throw KernelFailure(Status::crashed, fmt::format("PyTorch's process {}", lost.what()));
    throw KernelFailure(Status::timeout, greeting_ ? fmt::format("no answer from PyTorch in {:g} s", timeout_.count())
                                                   : "PyTorch did not start");
  }
  if (!message || message->find("status") == nullptr) return message;
  if (message->flag("lost").value_or(false)) client_.reset();
  throw KernelFailure(parse_named<Status>(message->text("status"), "status"), message->text("message"));
}

}  // namespace convrig::runners::python
