#include "harness/runners/plugin/worker/kernel.h"

#include <algorithm>
#include <numeric>

#include "harness/check/host/rounding.h"

namespace convrig::runners::plugin {

PluginKernel::PluginKernel(devices::Device& device, const Problem& problem, Candidate& candidate, Guard guard,
                           Slicer slicer)
    : device_(device),
      plugin_(*candidate.plugin),
      cache_(candidate.result.cache),
      guard_(std::move(guard)),
      slicer_(std::move(slicer)) {
  const auto launch = [&candidate](const Operands& operands, void* workspace) {
    candidate.plugin->launch(*candidate.kernel, operands, workspace);
  };
  launcher_ = trial::adapted(problem, candidate.conversion, launch, candidate.kernel->workspace, device.ops());
  launcher_.watch = [this](const std::function<void()>& once) {
    latest_us_ = guarded([&] { return device_.run_once(once); });
    quickest_launch_us_ = std::min(quickest_launch_us_.value_or(latest_us_), latest_us_);
    if (checked_runs_us_.size() == 2) return;
    checked_runs_us_.push_back(latest_us_);
    second_run_disturbed_ = device_.conditions().disturbed;
  };
  launcher_.latest_us = [this] { return latest_us_; };
  launcher_.loose_nans = candidate.offer().has(CONVRIG_LOOSE_NANS);
  launcher_.narrow_range = candidate.offer().has(CONVRIG_NARROW_RANGE);
  candidate.result.workspace = std::accumulate(launcher_.scratch.begin(), launcher_.scratch.end(), int64_t{0});
}

timing::Sample PluginKernel::sample(const check::TestBuffers& buffers, timing::SamplingPhase phase) {
  const double time_us = guarded([&] {
    if (std::exchange(phase_, phase) != phase || !sampler_) sampler_ = sampler_for(buffers);
    return sampler_();
  });
  const devices::Conditions conditions = device_.conditions();
  return {time_us, conditions.disturbed, conditions.yardstick_us};
}

// The second checked run was on real data, with everything loaded.
std::optional<double> PluginKernel::first_sample_us() const {
  if (cache_ != CacheMode::warm || checked_runs_us_.size() < 2 || second_run_disturbed_) return std::nullopt;
  const devices::SamplingPolicy policy = device_.policy();
  const double share = checked_runs_us_[1] / checked_runs_us_[0];
  const bool is_steady = share >= policy.least_share_of_first && share <= policy.most_share_of_first;
  return is_steady && estimate_us_ >= policy.long_call_us ? std::optional(checked_runs_us_[1]) : std::nullopt;
}

// The reference and the other back ends share the kernel's threads, and so their rounding mode.
double PluginKernel::guarded(const std::function<double()>& timed) {
  double time_us = 0;
  try {
    guard_([&] { time_us = timed(); });
  } catch (const KernelFailure&) {
    check::restore_rounding(plugin_.uses_openmp());
    throw;
  }
  if (check::restore_rounding(plugin_.uses_openmp()))
    throw KernelFailure(Status::error, "it left the floating-point rounding mode changed");
  estimate_us_ = std::min(estimate_us_, time_us);
  return time_us;
}

devices::Sampler PluginKernel::sampler_for(const check::TestBuffers& buffers) const {
  const devices::SamplingPolicy policy = device_.policy();
  const auto launch = [this, &buffers, scratch = buffers.scratch_of(launcher_)] {
    launcher_.launch(buffers.operands(), scratch);
  };
  return device_.sampler({launch, plugin_.may_be_captured(), cache_, estimate_us_,
                          phase_ == timing::SamplingPhase::racing ? policy.racing_sample_us : policy.final_sample_us,
                          plugin_.uses_openmp()});
}

}  // namespace convrig::runners::plugin
