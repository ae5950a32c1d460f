#include "harness/runners/plugin/worker/trial_queue.h"

#include <algorithm>

namespace convrig::runners::plugin {
namespace {

constexpr std::chrono::milliseconds kPollInterval{1};

bool waits_for_builders(const Pending& pending) {
  return std::any_of(pending.build_tasks.begin(), pending.build_tasks.end(),
                     [](const auto& task) { return task->is_building(); });
}

}  // namespace

std::vector<Result> TrialQueue::results_of(int64_t id, bool may_run_ahead) {
  while (!tried_.contains(id)) {
    if (const std::optional<int64_t> next = may_run_ahead ? first_ready_job() : id) {
      try_job(*next);
    } else {
      std::this_thread::sleep_for(kPollInterval);
    }
  }
  return std::move(tried_.extract(id).mapped());
}

std::optional<int64_t> TrialQueue::first_ready_job() const {
  for (const auto& [id, pending] : pending_) {
    if (!waits_for_builders(pending)) return id;
  }
  return std::nullopt;
}

void TrialQueue::try_job(int64_t id) {
  Pending pending = std::move(pending_.at(id));
  pending_.erase(id);
  tried_[id] = trial_(id, pending);
  for (auto& task : pending.build_tasks) BuildTask::release(std::move(task));
}

}  // namespace convrig::runners::plugin
