#pragma once

#include <variant>

#include "harness/runners/plugin/protocol.h"
#include "support/process/client.h"

namespace convrig::runners::plugin {

/// How a worker was lost, and what it was doing.
struct Loss {
  Status status = Status::crashed;
  std::string message;
  /// The main thread's first.
  std::vector<KernelId> suspects;
  /// All kernels of the trial that it was in.
  std::vector<KernelId> bystanders;
};

/// One worker process, from its start to its end.
class WorkerProcess {
 public:
  struct Unavailable {
    std::string path;
    std::string why;
    bool wrong_device = false;
  };

  struct Introduction {
    Setup device;  ///< Its name and details alone.
    int device_count = 1;
    std::vector<Setup> setups;
    std::vector<Unavailable> unavailable;
  };

  /// Throws an Error if the device cannot be used, and process::Interrupted.
  explicit WorkerProcess(const WorkerSettings& settings);
  WorkerProcess(const WorkerProcess&) = delete;
  ~WorkerProcess();

  const Introduction& introduction() const { return introduction_; }
  void prepare(const Job& job);
  /// The results of a job that was prepared; or the loss, after which this object is of no more use. A worker
  /// that may run ahead tries other jobs while this one's kernels are built, so a loss may be theirs.
  std::variant<std::vector<Result>, Loss> run(int64_t job, bool may_run_ahead);

 private:
  std::variant<Record, Loss> receive();
  bool is_overdue();

  std::chrono::duration<double> timeout_;
  process::Clock::time_point last_watched_;
  process::Clock::time_point watched_since_;
  WatchdogTable watchdog_;
  process::Client worker_;
  Introduction introduction_;
  int unfinished_jobs_ = 0;
};

}  // namespace convrig::runners::plugin
