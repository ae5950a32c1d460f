#include "harness/runners/python/pool.h"

#include <algorithm>
#include <thread>

#include "core/kernel_failure.h"
#include "harness/runners/python/layer.h"

namespace convrig::runners::python {

Pool::Pool(std::string kernel, std::vector<Worker> workers)
    : kernel_(std::move(kernel)), workers_(std::move(workers)) {}

void Pool::wait_until_started() {
  for (Worker& worker : workers_) worker.greeting();
}

void Pool::dismiss() const {
  for (const Worker& worker : workers_) worker.dismiss();
}

Worker& Pool::worker_for(const Problem& problem) {
  for (const Prepared& prepared : prepared_) {
    if (prepared.problem != problem) continue;
    if (!prepared.timeout.empty()) throw KernelFailure(Status::timeout, prepared.timeout);
    return workers_[prepared.worker];
  }
  return first();
}

void Pool::prepare(std::span<Pool> pools, const std::vector<Problem>& problems) {
  for (Pool& pool : pools) pool.prepared_.clear();
  for (bool is_busy = true; is_busy;) {
    is_busy = false;
    for (Pool& pool : pools) is_busy = pool.advance(problems) || is_busy;
    if (is_busy) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool Pool::advance(const std::vector<Problem>& problems) {
  std::vector<bool> is_busy(workers_.size());
  for (Prepared& prepared : prepared_) {
    if (prepared.is_done) continue;
    try {
      prepared.is_done = workers_[prepared.worker].reply({}).has_value();
    } catch (const KernelFailure& failure) {
      // Any other failure may come from sharing the GPU. If not, it shows again when the problem runs alone.
      if (failure.status == Status::timeout) prepared.timeout = failure.what();
      prepared.is_done = true;
    }
    is_busy[prepared.worker] = !prepared.is_done;
  }
  for (size_t worker = 0; worker < workers_.size() && prepared_.size() < problems.size(); ++worker) {
    if (is_busy[worker]) continue;
    prepared_.push_back({problems[prepared_.size()], worker});
    workers_[worker].send(Layer(prepared_.back().problem).request("prepare"));
    is_busy[worker] = true;
  }
  return std::count(is_busy.begin(), is_busy.end(), true) > 0;
}

}  // namespace convrig::runners::python
