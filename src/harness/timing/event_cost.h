#pragma once

#include <algorithm>
#include <vector>

// A time between two GPU events includes some of the events' own. Every GPU timer takes it off in this way.
namespace convrig::timing {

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
