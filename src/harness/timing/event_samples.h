#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

// Samples between two GPU events. Every timer takes them in this way, so that its times compare with the others'.
namespace convrig::timing {

/// A call this long warms the caches by itself, almost from its start.
inline constexpr double kSelfWarmingUs = 500;

/// Whether a warm sample of such calls starts with one that is not timed.
inline bool needs_warm_up(double call_us) { return call_us < kSelfWarmingUs; }

inline int calls_per_sample(double sample_us, double call_us) {
  // More would make graphs slow to build, and could fill the launch queue behind a gate.
  constexpr double kMostCalls = 32;
  return static_cast<int>(std::clamp(std::ceil(sample_us / call_us), 1.0, kMostCalls));
}

/// What the events themselves add to a time.
/// `times_us(calls, count)` takes `count` times, each of `calls` empty kernels between two events.
template <typename Times>
double event_cost_us(const Times& times_us) {
  const auto median_us = [&](int calls) {
    std::vector<double> times = times_us(calls, 15);
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
  };
  // The line through the times of 1 and 9 empty kernels, at 0 kernels.
  const double one = median_us(1);
  return std::clamp(one - (median_us(9) - one) / 8, 0.0, one);
}

/// The time of one of the `calls` that took `time_us` together.
inline double per_call_us(double time_us, double event_cost_us, int calls) {
  // The floor only keeps a time positive when a launch queues nothing at all.
  return std::max(time_us - event_cost_us, 0.01 * time_us + 1e-3) / calls;
}

}  // namespace convrig::timing
