#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace convrig::models {

/// The time of each trial, in milliseconds: by the wall clock, and by the device's own where it has one.
struct TrialTimes {
  std::vector<double> e2e;
  std::vector<double> gpu;
};

/// In milliseconds, to the six digits of the log. Older logs have no median or iqr.
struct TimeSummary {
  std::optional<double> median;
  std::optional<double> iqr;
  double mean = 0;
  double std = 0;
  double min = 0;
  double max = 0;
  int64_t trials = 0;

  double typical() const { return median.value_or(mean); }
  /// So spread out that GraphNet would have failed the sample.
  bool is_noisy() const;
};

struct Performance {
  std::optional<TimeSummary> e2e;
  std::optional<TimeSummary> gpu;
};

Performance summarise(const TrialTimes& times);
/// The JSON of a [Performance] line.
std::string to_json(const Performance& performance);
/// Throws a Refusal.
Performance performance_from_json(std::string_view json, int64_t trials);

struct Speedup {
  double ratio = 0;
  /// A 95 % interval from the spread of both sides' trials; absent where either has fewer than three, or where it would
  /// be too wide to say anything.
  std::optional<double> low;
  std::optional<double> high;
};

/// The reference's time over the target's: of their medians, or of their means if the reference has no median.
Speedup speedup_of(const TimeSummary& reference, const TimeSummary& target);

/// As Python prints a float.
std::string python_repr(double value);

}  // namespace convrig::models
