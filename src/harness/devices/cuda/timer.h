#pragma once

#include <optional>

#include "harness/devices/cuda/runtime.h"

namespace convrig::devices::cuda {

/// Times kernels between two events, with all of a sample queued before any of it starts. So the GPU never waits for
/// the host, and threads that build plans meanwhile cannot lengthen a sample.
class Timer {
 public:
  /// `flush` queues work that empties the L2 cache.
  Timer(cudaStream_t stream, std::function<void()> flush);

  double run_once(const std::function<void()>& launch);
  Sampler sampler(const Timed& timed);

 private:
  /// What one sample queues.
  struct Script {
    std::function<void()> before;
    std::function<void()> call;
    int calls;
  };

  void queue(const Script& script, unsigned event_flags);
  double elapsed_us();
  /// Each gives the microseconds between the events. The first gives nothing if the calls cannot be captured.
  Sampler as_graph(const Script& script);
  Sampler behind_gate(const Script& script);
  /// What the events themselves add to a sample.
  double event_cost_us(bool in_graph);

  cudaStream_t stream_;
  std::function<void()> flush_;
  Event start_;
  Event stop_;
  HostMemory gate_flags_;
  std::optional<double> event_costs_us_[2];
};

}  // namespace convrig::devices::cuda
