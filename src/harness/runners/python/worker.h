#pragma once

#include <optional>

#include "support/process/client.h"

namespace convrig::runners::python {

/// One Python process with PyTorch in it. After a crash or a time-out, the next request starts another.
/// A request that fails throws a KernelFailure, and any wait may throw Interrupted.
class Worker {
 public:
  /// Starts the process, without waiting for it. It gets `shared_file` as its descriptor 4.
  Worker(process::Launch launch, int shared_file, std::chrono::duration<double> timeout);

  /// What it says of itself, once it has started.
  const Record& greeting();
  bool is_running() const { return client_.has_value(); }
  /// Kills it without waiting. Giving up a GPU takes a process a while, which several can spend together.
  void dismiss() const;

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
};

}  // namespace convrig::runners::python
