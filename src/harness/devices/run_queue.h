#pragma once

#include <cstdint>
#include <vector>

#include "support/process/descriptor.h"

namespace convrig::devices {

/// Sees how long this process's threads were ready to run and had no processor. Where Linux does not say, no time.
class RunQueueWatch {
 public:
  void start();
  /// Of any one thread, since `start`.
  double longest_wait_us() const;

 private:
  struct Thread {
    process::Descriptor statistics;
    int64_t waited_ns = 0;
  };

  void find_threads();

  std::vector<Thread> threads_;
  uint64_t links_when_found_ = 0;
};

}  // namespace convrig::devices
