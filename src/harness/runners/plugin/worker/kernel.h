#pragma once

#include <limits>

#include "harness/runners/plugin/worker/build_task.h"
#include "harness/trial/trial.h"

namespace convrig::runners::plugin {

/// A plug-in's kernel, timed by the device. It refers to itself, so it stays where it is made.
class PluginKernel final : public trial::Kernel {
 public:
  /// Runs one of the kernel's steps. Any exception from that but a KernelFailure ends the worker.
  using Guard = std::function<void(const std::function<void()>& step)>;

  /// The candidate must have been built for this lowered problem. Its result gets the size of the workspace.
  PluginKernel(devices::Device& device, const Problem& problem, Candidate& candidate, Guard guard);
  PluginKernel(const PluginKernel&) = delete;

  const check::Kernel& launcher() const override { return launcher_; }
  timing::Sample sample(const check::TestBuffers& buffers, timing::SamplingPhase phase) override;
  std::optional<double> first_sample_us() const override;

 private:
  /// Returns the time that `timed` gives.
  double guarded(const std::function<double()>& timed);
  devices::Sampler sampler_for(const check::TestBuffers& buffers) const;

  devices::Device& device_;
  const loader::Plugin& plugin_;
  CacheMode cache_;
  Guard guard_;
  check::Kernel launcher_;
  std::vector<double> checked_runs_us_;
  bool second_run_disturbed_ = false;
  double estimate_us_ = std::numeric_limits<double>::infinity();
  timing::SamplingPhase phase_ = timing::SamplingPhase::racing;
  devices::Sampler sampler_;
};

}  // namespace convrig::runners::plugin
