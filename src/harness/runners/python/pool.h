#pragma once

#include <span>

#include "core/problem.h"
#include "harness/runners/python/worker.h"

namespace convrig::runners::python {

/// The workers of one kernel. PyTorch's first call on a shape spends far longer building plans on the host than it
/// spends on the GPU, so several workers can make first calls at once. A problem then goes to the worker that has its
/// plan.
class Pool {
 public:
  Pool(std::string kernel, std::vector<Worker> workers);

  const std::string& kernel() const { return kernel_; }
  size_t size() const { return workers_.size(); }
  Worker& first() { return workers_.front(); }
  void wait_until_started();
  void dismiss() const;
  /// Throws the KernelFailure of a first call that timed out, which is not worth waiting for twice.
  Worker& worker_for(const Problem& problem);

  /// Makes each pool's first calls on these problems, and returns once all workers are idle: nothing may share the GPU
  /// with a timing.
  static void prepare(std::span<Pool> pools, const std::vector<Problem>& problems);

 private:
  struct Prepared {
    Problem problem;
    size_t worker = 0;
    bool is_done = false;
    std::string timeout;
  };

  /// False once there is nothing left to wait for.
  bool advance(const std::vector<Problem>& problems);

  std::string kernel_;
  std::vector<Worker> workers_;
  std::vector<Prepared> prepared_;
};

}  // namespace convrig::runners::python
