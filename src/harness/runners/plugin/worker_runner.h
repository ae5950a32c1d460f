#pragma once

#include <deque>

#include "harness/runners/plugin/worker_process.h"
#include "support/messages.h"

namespace convrig::runners::plugin {

/// Our own back ends and plug-ins on one device, in a worker process that is replaced when it crashes or hangs.
class WorkerRunner final : public runners::Runner {
 public:
  /// Throws an Error if the device cannot be used. A module that cannot be is in introduction().unavailable.
  WorkerRunner(WorkerSettings settings, Messages& messages);

  const WorkerProcess::Introduction& introduction() const { return introduction_; }

  std::vector<Setup> setups() const override { return introduction_.setups; }
  size_t lookahead() const override;
  void announce(const Problem& problem, const std::vector<std::string>& backends) override;
  std::vector<Result> run(const Problem& problem) override;

 private:
  WorkerProcess& worker();
  void lose_worker();
  /// Returns false if the suspect's job is over, or if it was blamed already.
  bool blame(const KernelId& suspect, const Loss& loss);
  /// Tries each alone, and blames the first that fails again.
  bool find_culprit(const std::vector<KernelId>& suspects);
  std::vector<Result> unexplained(const Loss& loss) const;

  WorkerSettings settings_;
  Messages& messages_;
  std::optional<WorkerProcess> worker_;
  WorkerProcess::Introduction introduction_;
  std::deque<Job> jobs_;
  size_t jobs_sent_ = 0;         ///< How many of them the present worker knows.
  int64_t in_order_before_ = 0;  ///< Jobs with lower ids are tried strictly in order.
  int64_t next_id_ = 1;
};

}  // namespace convrig::runners::plugin
