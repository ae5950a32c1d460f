#pragma once

#include <optional>

#include "harness/runners/python/traceback.h"
#include "support/process/client.h"

namespace convrig::runners::python {

/// One Python process with PyTorch in it. After a crash or a time-out, the next request starts another.
/// A request that fails throws a KernelFailure, and any wait may throw Interrupted.
class Worker {
 public:
  /// Starts the process, without waiting for it. It gets `shared_file` as its descriptor 4. With a plug-in, the
  /// failure after a crash or a time-out quotes the line that was running.
  Worker(process::Launch launch, int shared_file, std::chrono::duration<double> timeout,
         const std::string& plugin = "");

  /// What it says of itself, once it has started.
  const Record& greeting();
  bool is_running() const { return client_.has_value(); }
  /// Kills it without waiting. Giving up a GPU takes a process a while, which several can spend together.
  void dismiss() const;
  /// Ends it, so that the next request finds a fresh one.
  void discard() { client_.reset(); }
  /// The arena may free its block before the next problem, and no worker may have it open then.
  void release();

  Record ask(const Record& request);
  /// The two halves of ask, for keeping several workers busy. The reply is nothing while it is still to come.
  void send(const Record& request);
  std::optional<Record> reply(std::chrono::milliseconds patience);

 private:
  void start();
  std::optional<Record> receive(std::chrono::milliseconds patience);

  process::Launch launch_;
  std::chrono::duration<double> timeout_;
  std::optional<process::Client> client_;
  std::optional<Record> greeting_;
  std::optional<Traceback> traceback_;
  int64_t token_ = 0;  ///< Of the latest request. A reply repeats it, and a line that a plug-in wrote does not.
};

}  // namespace convrig::runners::python
