#include "harness/runners/plugin/worker/build_pool.h"

#include <sys/resource.h>
#include <unistd.h>

#include <utility>

namespace convrig::runners::plugin {

BuildPool::BuildPool(int threads, const std::function<void(int)>& on_start) : has_threads_(threads > 0) {
  for (int number = 1; number <= threads; ++number) {
    std::thread([this, number, on_start] {
      // On Linux a thread has a priority of its own.
      constexpr int kNicer = 5;
      ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), ::getpriority(PRIO_PROCESS, 0) + kNicer);
      on_start(number);
      work();
    }).detach();
  }
}

void BuildPool::submit(int64_t job, std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  ++unfinished_;
  tasks_.emplace(job, std::move(task));
  ready_.notify_one();
}

void BuildPool::work() {
  for (;;) {
    std::unique_lock lock(mutex_);
    ready_.wait(lock, [this] { return !tasks_.empty(); });
    auto next = tasks_.extract(tasks_.begin());
    lock.unlock();
    std::exchange(next.mapped(), nullptr)();
    --unfinished_;
  }
}

}  // namespace convrig::runners::plugin
