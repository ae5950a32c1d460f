#pragma once

#include <map>

#include "harness/runners/plugin/worker/build_task.h"

namespace convrig::runners::plugin {

/// A job, from its announcement to its trial.
struct Pending {
  Problem problem;  ///< Lowered.
  std::vector<Problem> slices;
  std::vector<const loader::Plugin*> plugins;
  std::vector<std::unique_ptr<BuildTask>> build_tasks;
  std::optional<KernelFailure> obstacle;  ///< Why no back end can try it.
};

/// A worker's jobs, and the order of their trials. A job can wait seconds for its kernels to compile, and later jobs
/// may use the device meanwhile.
class TrialQueue {
 public:
  using Trial = std::function<std::vector<Result>(int64_t id, Pending&)>;

  explicit TrialQueue(Trial trial) : trial_(std::move(trial)) {}

  Pending& add(int64_t id) { return pending_[id]; }
  bool has_untried_jobs() const { return !pending_.empty(); }
  /// The results of a job that was added, once. Each job has one trial, which may come before it is asked for.
  std::vector<Result> results_of(int64_t id, bool may_run_ahead);

 private:
  std::optional<int64_t> first_ready_job() const;
  void try_job(int64_t id);

  Trial trial_;
  std::map<int64_t, Pending> pending_;
  std::map<int64_t, std::vector<Result>> tried_;
};

}  // namespace convrig::runners::plugin
