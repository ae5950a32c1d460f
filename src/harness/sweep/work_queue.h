#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "results/store/store.h"

namespace convrig::sweep {

/// A problem that a device has taken, with the results that the store already had for it.
struct WorkItem {
  size_t position = 0;
  const Entry* entry = nullptr;
  std::vector<Result> stored;

  bool has(const Setup& setup) const;
};

/// The one queue that all devices take problems from, and the place where they hand in results. Thread-safe.
class WorkQueue {
 public:
  /// Gets the outcomes in the workload's order, each once it is in the store, and one at a time.
  using Show = std::function<void(const Outcome& outcome, bool is_new)>;

  /// `setups` are those of all devices: a result from any of them will do. `store` may be null.
  WorkQueue(const Workload& workload, std::vector<Setup> setups, size_t devices, store::Store* store, Show show);

  /// For each problem, whether the store had all that was asked for.
  const std::vector<bool>& was_stored() const { return was_stored_; }
  /// Shows what was stored, as far as the first problem that was not.
  void start();

  /// Adds to a device's items, up to `wanted`. With none to add and none held, it waits for as long as another device
  /// could still give some back.
  void take(std::deque<WorkItem>& held, size_t wanted);
  /// Commits the new results, and shows all that is now complete.
  void finish(const WorkItem& item, std::span<const Setup> setups, const std::vector<Result>& results);
  /// From a device that can do no more.
  void give_back(const std::deque<WorkItem>& items);
  /// No more is handed out.
  void stop();
  bool is_stopped();

  /// Shows what still waits behind a problem that was not finished.
  void close();

 private:
  std::vector<Result> stored_results(const Problem& problem) const;
  size_t stored_backends(const Problem& problem) const;
  void show_ready(bool past_gaps);

  const Workload& workload_;
  std::vector<Setup> setups_;
  std::vector<std::string> backends_;
  size_t devices_;
  store::Store* store_;
  Show show_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<size_t> queue_;
  std::vector<int64_t> numbers_;  ///< The problems' in the store, if there is one.
  std::vector<bool> was_stored_;
  std::vector<bool> was_begun_;                     ///< The store had some back end's results.
  std::map<size_t, std::vector<Result>> finished_;  ///< But not yet shown.
  size_t unfinished_ = 0;
  size_t shown_ = 0;
  bool is_stopped_ = false;
};

}  // namespace convrig::sweep
