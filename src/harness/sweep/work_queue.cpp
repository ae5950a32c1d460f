#include "harness/sweep/work_queue.h"

#include <algorithm>
#include <set>

namespace convrig::sweep {

bool WorkItem::has(const Setup& setup) const {
  return std::any_of(stored.begin(), stored.end(), [&](const Result& row) { return row.backend == setup.backend; });
}

WorkQueue::WorkQueue(const Workload& workload, std::vector<Setup> setups, size_t devices, store::Store* store,
                     Show show)
    : workload_(workload), devices_(devices), store_(store), show_(std::move(show)) {
  for (Setup& setup : setups) {
    const auto is_same = [&](const Setup& other) {
      return std::tie(setup.backend, setup.device, setup.library, setup.details) ==
             std::tie(other.backend, other.device, other.library, other.details);
    };
    if (std::count(backends_.begin(), backends_.end(), setup.backend) == 0) backends_.push_back(setup.backend);
    if (std::none_of(setups_.begin(), setups_.end(), is_same)) setups_.push_back(std::move(setup));
  }
  if (store_ != nullptr) numbers_ = store_->plan(workload.entries());
  for (const Entry& entry : workload) {
    const size_t stored = stored_backends(entry.problem);
    was_begun_.push_back(stored > 0);
    was_stored_.push_back(stored == backends_.size());
    if (!was_stored_.back()) queue_.push_back(was_stored_.size() - 1);
  }
  unfinished_ = queue_.size();
}

void WorkQueue::start() {
  const std::lock_guard lock(mutex_);
  show_ready(false);
}

void WorkQueue::take(std::deque<WorkItem>& held, size_t wanted) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !held.empty() || !queue_.empty() || unfinished_ == 0 || is_stopped_; });
  // Near the end, a device that looked far ahead would leave the others idle.
  const auto fair_share = [&] { return devices_ == 1 ? wanted : std::min(wanted, 1 + queue_.size() / (2 * devices_)); };
  while (!is_stopped_ && !queue_.empty() && held.size() < fair_share()) {
    const Entry& entry = workload_.entries()[queue_.front()];
    held.push_back({queue_.front(), &entry});
    if (was_begun_[queue_.front()]) held.back().stored = stored_results(entry.problem);
    queue_.pop_front();
  }
}

void WorkQueue::finish(const WorkItem& item, std::span<const Setup> setups, const std::vector<Result>& results) {
  const std::lock_guard lock(mutex_);
  if (store_ != nullptr) store_->put(*item.entry, setups, results);
  std::vector<Result>& all = finished_[item.position];
  for (const std::string& backend : backends_) {
    const auto is_its = [&](const Result& result) { return result.backend == backend; };
    std::copy_if(item.stored.begin(), item.stored.end(), std::back_inserter(all), is_its);
    std::copy_if(results.begin(), results.end(), std::back_inserter(all), is_its);
  }
  if (--unfinished_ == 0) changed_.notify_all();
  show_ready(false);
}

void WorkQueue::give_back(const std::deque<WorkItem>& items) {
  const std::lock_guard lock(mutex_);
  for (auto item = items.rbegin(); item != items.rend(); ++item) queue_.push_front(item->position);
  changed_.notify_all();
}

void WorkQueue::stop() {
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  changed_.notify_all();
}

bool WorkQueue::is_stopped() {
  const std::lock_guard lock(mutex_);
  return is_stopped_;
}

void WorkQueue::close() {
  const std::lock_guard lock(mutex_);
  show_ready(true);
}

std::vector<Result> WorkQueue::stored_results(const Problem& problem) const {
  std::vector<Result> results;
  for (const std::string& backend : backends_) {
    std::optional<std::vector<Result>> found;
    for (const Setup& setup : setups_) {
      if (!found && setup.backend == backend) found = store_->find(problem, setup);
    }
    if (found) results.insert(results.end(), found->begin(), found->end());
  }
  return results;
}

size_t WorkQueue::stored_backends(const Problem& problem) const {
  std::set<std::string_view> stored;
  for (const Setup& setup : setups_) {
    if (store_ != nullptr && store_->has(problem, setup)) stored.insert(setup.backend);
  }
  return stored.size();
}

void WorkQueue::show_ready(bool past_gaps) {
  while (shown_ < workload_.size()) {
    const Entry& entry = workload_.entries()[shown_];
    auto finished = finished_.extract(shown_);
    const bool was_stored = was_stored_[shown_];
    if (!finished && !was_stored && !past_gaps) return;
    const int64_t number = store_ != nullptr ? numbers_[shown_] : static_cast<int64_t>(shown_) + 1;
    ++shown_;
    if (finished) show_({entry, std::move(finished.mapped()), number}, true);
    if (was_stored) show_({entry, stored_results(entry.problem), number}, false);
  }
}

}  // namespace convrig::sweep
