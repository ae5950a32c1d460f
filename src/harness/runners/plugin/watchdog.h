#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "support/process/child.h"

namespace convrig::runners::plugin {

/// A back end's kernel on one job's problem. Without a kernel, it is the back end's listing of them.
struct KernelId {
  int64_t job = 0;
  std::string backend;
  std::string kernel;
};

/// What each thread of a worker is doing, in memory that the supervisor can read even after a crash. Unlike a message,
/// an entry costs no system call, and wakes nobody during a timing.
class WatchdogTable {
 public:
  static constexpr int kSlots = 64;
  static constexpr size_t kLongestName = 200;

  struct Activity {
    KernelId kernel;
    process::Clock::time_point since;
  };

  /// Marks the calling thread as busy with a kernel, for as long as it lives.
  class Scope {
   public:
    Scope(WatchdogTable& watchdog, const KernelId& kernel);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    std::atomic<int64_t>& since_;
  };

  /// A new table, for the supervisor.
  WatchdogTable();
  /// The table behind a descriptor, for the worker.
  explicit WatchdogTable(process::Descriptor memory);
  WatchdogTable(const WatchdogTable&) = delete;
  ~WatchdogTable();

  int descriptor() const { return memory_.number(); }
  /// The calling thread's slot, which is 0, the main thread's, until this is called.
  static void take_slot(int slot);
  /// The main thread's first.
  std::vector<Activity> activities() const;

 private:
  struct Slot;

  process::Descriptor memory_;
  Slot* slots_;
};

}  // namespace convrig::runners::plugin
