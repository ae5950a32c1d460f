#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace convrig::runners::plugin {

/// Threads that build kernels while the device is busy with earlier ones. They yield to the main thread, and run until
/// the process ends.
class BuildPool {
 public:
  /// `on_start` runs first on each thread, with its number from 1.
  BuildPool(int threads, const std::function<void(int)>& on_start);

  bool has_threads() const { return has_threads_; }
  bool is_idle() const { return unfinished_ == 0; }
  /// Tasks of earlier jobs go first.
  void submit(int64_t job, std::function<void()> task);

 private:
  [[noreturn]] void work();

  bool has_threads_;
  std::atomic<int> unfinished_ = 0;
  std::mutex mutex_;
  std::condition_variable ready_;
  std::multimap<int64_t, std::function<void()>> tasks_;
};

}  // namespace convrig::runners::plugin
