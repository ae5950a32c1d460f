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

  /// The candidate's kernel on a slice of the problem, or null.
  using Slicer = std::function<trial::Kernel*(size_t slice)>;

  /// The candidate must have been built for this lowered problem. Its result gets the size of the workspace.
  PluginKernel(devices::Device& device, const Problem& problem, Candidate& candidate, Guard guard,
               Slicer slicer = nullptr);
  PluginKernel(const PluginKernel&) = delete;

  const check::Kernel& launcher() const override { return launcher_; }
  timing::Sample sample(const check::TestBuffers& buffers, timing::SamplingPhase phase) override;
  std::optional<double> first_sample_us() const override;
  std::optional<double> quickest_launch_us() const override { return quickest_launch_us_; }
  double latest_wait_us() const override { return device_.conditions().waited_us; }
  trial::Kernel* on_slice(size_t slice) override { return slicer_ ? slicer_(slice) : nullptr; }

 private:
  /// Returns the time that `timed` gives.
  double guarded(const std::function<double()>& timed);
  devices::Sampler sampler_for(const check::TestBuffers& buffers) const;

  devices::Device& device_;
  const loader::Plugin& plugin_;
  CacheMode cache_;
  Guard guard_;
  Slicer slicer_;
  check::Kernel launcher_;
  std::vector<double> checked_runs_us_;
  double latest_us_ = 0;
  std::optional<double> quickest_launch_us_;
  bool second_run_disturbed_ = false;
  double estimate_us_ = std::numeric_limits<double>::infinity();
  timing::SamplingPhase phase_ = timing::SamplingPhase::racing;
  devices::Sampler sampler_;
};

}  // namespace convrig::runners::plugin
