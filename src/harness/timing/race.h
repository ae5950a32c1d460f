#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/result.h"

namespace convrig::timing {

/// Racing takes quick samples, to tell the slow from the fast. Final samples are longer, and are what is reported.
enum class SamplingPhase { racing, final };

struct Sample {
  double time_us = 0;      ///< Of one call.
  bool disturbed = false;  ///< Part of that was spent waiting for a processor.
  std::optional<double> yardstick_us;
};

/// One kernel in a race.
struct Candidate {
  /// Nothing if the kernel failed.
  std::function<std::optional<Sample>(SamplingPhase)> sample;
  /// A time that was already taken and that an earlier one bore out, if there is one.
  std::optional<double> first_sample;
  /// Measured in the final phase even if it cannot win: the library's default.
  bool always_final = false;
  /// A time that was taken in another way. It is no sample, but it can bear one out.
  std::optional<double> rough_us;

  /// The race's answer. Nothing if the kernel failed.
  std::optional<Timing> timing;
};

/// How many final samples a kernel gets: as many as fit the time, within the two counts.
struct StoppingCriterion {
  int least_samples = 0;
  int most_samples = 0;
  double time_us = 0;
  /// Disturbed samples are taken again, until a kernel's add up to this.
  double patience_us = 0;
  /// A sample of this length is enough, if the kernel's checked calls bear it out.
  double lone_sample_us = HUGE_VAL;
};

/// The median and quartiles of times in microseconds. There must be a sample.
Timing summarise(const std::vector<double>& samples_us);

/// Times every candidate, spending samples only on those that could still win. The least of many noisy times is biased
/// low, so whichever ends up fastest has been measured afresh.
void race(std::span<Candidate> candidates, const StoppingCriterion& criterion);

}  // namespace convrig::timing
