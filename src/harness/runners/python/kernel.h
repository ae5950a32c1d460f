#pragma once

#include <limits>

#include "harness/runners/python/layer.h"
#include "harness/runners/python/worker.h"
#include "harness/trial/trial.h"

namespace convrig::runners::python {

/// What the kernels of one device share.
struct KernelContext {
  check::DeviceOps* ops = nullptr;
  /// Adds what a worker needs to open the arena's block that holds this address, and returns the block's start.
  std::function<const char*(const void*, Record&)> describe_block;
  devices::SamplingPolicy policy;
  int64_t flush_bytes = 0;   ///< How much to read between calls; 0 for a warm cache.
  bool may_capture = false;  ///< A plug-in's calls, in a CUDA graph.
  /// By the name of each way to time with events that a worker has used.
  std::map<std::string, double> event_costs_us;

  /// Asks the worker about a layer whose tensors are these operands.
  Record ask_about(Worker& worker, const Layer& layer, Record request, const Operands& operands) const;
  /// How many calls of about this length make one sample.
  int calls_per_sample(double estimate_us) const;
  /// Whether a sample of such calls starts with one that is not timed.
  bool warms_up(double estimate_us) const;
  /// The time of one call in each of the samples that the worker has replied with.
  std::vector<double> times_in(const Record& reply, int calls, Worker& worker);
};

/// A layer that a worker runs and clocks. It refers to itself, so it stays where it is made.
class PythonKernel final : public trial::Kernel {
 public:
  /// A launch notes in `result` how the layer ran.
  PythonKernel(KernelContext& context, const Layer& layer, Worker& worker, Result& result);
  PythonKernel(const PythonKernel&) = delete;

  const check::Kernel& launcher() const override { return launcher_; }
  timing::Sample sample(const check::TestBuffers& buffers, timing::SamplingPhase phase) override;
  void replay(const check::TestBuffers& buffers) override;
  void release() { worker_.release(); }

 private:
  Record ask_about(std::string_view op, const Operands& operands);
  int calls_per_sample() const;
  Record ask_for_times(int calls, int count);
  void take_samples(int calls, int count);

  KernelContext& context_;
  const Layer& layer_;
  Worker& worker_;
  check::Kernel launcher_;
  std::vector<double> samples_us_;
  size_t samples_used_ = 0;
  double estimate_us_ = std::numeric_limits<double>::infinity();
};

}  // namespace convrig::runners::python
