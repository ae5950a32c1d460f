#include "harness/runners/python/worker.h"

#include <random>

#include "core/kernel_failure.h"
#include "harness/runners/runner.h"

namespace convrig::runners::python {
namespace {

using namespace std::chrono_literals;

constexpr int kSharedFileDescriptor = 4;
constexpr int kTracebackDescriptor = 5;
// Importing PyTorch from a cluster's shared disk can take minutes, and is no kernel's fault.
constexpr std::chrono::seconds kStartTimeout = 600s;
constexpr std::chrono::milliseconds kInterruptCheck = 50ms;

}  // namespace

Worker::Worker(process::Launch launch, int shared_file, std::chrono::duration<double> timeout,
               const std::string& plugin)
    : launch_(std::move(launch)), timeout_(timeout) {
  launch_.descriptors = {{kSharedFileDescriptor, shared_file}};
  if (!plugin.empty()) launch_.descriptors.emplace_back(kTracebackDescriptor, traceback_.emplace(plugin).file());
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

void Worker::release() {
  if (!is_running()) return;
  Record request;
  request.add_text("op", "release");
  try {
    ask(request);
  } catch (const KernelFailure&) {
    discard();  // The results are in.
  }
}

Record Worker::ask(const Record& request) {
  send(request);
  for (;;) {
    if (auto answer = reply(kInterruptCheck)) return *std::move(answer);
  }
}

void Worker::send(const Record& request) {
  if (!client_) start();
  Record marked = request;
  token_ = std::random_device()();
  marked.add("token", token_);
  client_->send(marked);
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
    const std::string who = traceback_ ? "Python" : "PyTorch";
    const std::string line = traceback_ && greeting_ ? traceback_->quote(*greeting_) : "";
    if (!lost.timed_out) throw KernelFailure(Status::crashed, fmt::format("{}'s process {}{}", who, lost.what(), line));
    throw KernelFailure(Status::timeout, greeting_
                                             ? fmt::format("no answer from {} in {:g} s{}", who, timeout_.count(), line)
                                             : "PyTorch did not start");
  }
  if (!message) return message;
  if (const Record::Value* token = message->find("token");
      greeting_ && (token == nullptr || to_text(*token) != std::to_string(token_))) {
    client_.reset();
    throw KernelFailure(Status::error, "it wrote to convrig's own channel");
  }
  if (message->find("status") == nullptr) return message;
  if (message->flag("lost").value_or(false)) client_.reset();
  if (message->text("status") == name(Verdict::wrong)) throw WrongResult(message->text("message"));
  throw KernelFailure(parse_named<Status>(message->text("status"), "status"), message->text("message"));
}

}  // namespace convrig::runners::python
