#include "report/answers/significance.h"

#include <cmath>

#include "measure/statistics.h"

namespace convrig::report {
namespace {

// The least gap between two runs' quartiles that counts, as in nvbench.
constexpr double kLeastGap = 0.005;
// Fewer samples than this have quartiles that say nothing.
constexpr int64_t kLeastSamples = 3;
constexpr size_t kLeastRatios = 8;

// Half the width of a median's 95% interval, as a fraction of it: a box plot's notch.
double median_uncertainty(const Timing& timing) {
  constexpr double kNotch = 1.57;
  return kNotch * (*timing.q3_us - *timing.q1_us) / std::sqrt(static_cast<double>(timing.samples)) / timing.time_us;
}

}  // namespace

bool has_quartiles(const Timing& timing) { return timing.q1_us && timing.q3_us && timing.samples >= kLeastSamples; }

Shift judge_shift(const Timing& before, const Timing& after, double threshold, double drift) {
  const bool rose = after.time_us > before.time_us;
  const Timing& low = rose ? before : after;
  const Timing& high = rose ? after : before;
  const Shift direction = rose ? Shift::slower : Shift::faster;
  const double change = high.time_us / low.time_us - 1;
  if (!has_quartiles(before) || !has_quartiles(after)) return change > threshold ? direction : Shift::same;

  const double uncertainty = std::hypot(median_uncertainty(before), median_uncertainty(after));
  if (change <= threshold) return uncertainty <= std::max(threshold, kLeastGap) ? Shift::same : Shift::noisy;
  const bool apart = *high.q1_us > *low.q3_us * (1 + kLeastGap);
  return apart && change > drift ? direction : Shift::noisy;
}

double estimate_drift(const std::vector<std::pair<Timing, Timing>>& pairs) {
  if (pairs.size() < kLeastRatios) return 0;
  std::vector<double> logs;
  std::vector<double> spreads;
  for (const auto& [before, after] : pairs) {
    logs.push_back(std::log(after.time_us / before.time_us));
    for (const Timing* timing : {&before, &after})
      spreads.push_back((*timing->q3_us - *timing->q1_us) / timing->time_us);
  }
  const double centre = measure::median(logs);
  for (double& value : logs) value = std::abs(value - centre);
  return std::min(std::expm1(4.5 * measure::median(logs)), 4 * measure::quantile(spreads, 0.9));
}

}  // namespace convrig::report
