#include "results/compare/significance.h"

#include <algorithm>
#include <cmath>

#include "support/statistics.h"

namespace convrig::report {
namespace {

// The least gap between two runs' quartiles that counts, as in nvbench.
constexpr double kLeastGap = 0.005;
// Fewer samples than this have quartiles that say nothing.
constexpr int64_t kLeastSamples = 3;
// Two yardsticks differ by this much with no effect on a kernel.
constexpr double kYardstickJitter = 0.05;
constexpr size_t kLeastRatios = 8;
// These hold false changes under 1% on a loaded virtual machine (bench/compare_noise.py). Its noise has long tails.
constexpr double kDeviations = 9;
constexpr double kLoneDrift = 0.08;
// A kernel loses somewhat more to a shared core than the yardstick does, which stays in the first cache.
constexpr double kYardstickPower = 1.3;
constexpr size_t kNeighbours = 2;
constexpr double kQuietSpread = 0.03;
constexpr double kDriftPerSpread = 12;

double median_deviation(std::vector<double> values) {
  const double centre = median(values);
  for (double& value : values) value = std::abs(value - centre);
  return median(values);
}

double median_beside(const std::vector<double>& values, size_t middle) {
  std::vector<double> beside;
  for (size_t i = middle - std::min(middle, kNeighbours); i <= middle + kNeighbours && i < values.size(); ++i) {
    if (i != middle) beside.push_back(values[i]);
  }
  return median(beside);
}

// Half the width of a median's 95% interval, as a fraction of it: a box plot's notch.
double median_uncertainty(const Timing& timing) {
  constexpr double kNotch = 1.57;
  return kNotch * (*timing.q3_us - *timing.q1_us) / std::sqrt(static_cast<double>(timing.samples)) / timing.time_us;
}

// How much longer the machine took over the same fixed work beside `after`'s samples; 1 if that is not known.
double yardstick_ratio(const Timing& before, const Timing& after) {
  return before.yardstick_us && after.yardstick_us ? *after.yardstick_us / *before.yardstick_us : 1;
}

}  // namespace

bool has_quartiles(const Timing& timing) { return timing.q1_us && timing.q3_us && timing.samples >= kLeastSamples; }

Shift judge_shift(const Timing& before, const Timing& after, double threshold, double drift) {
  const bool rose = after.time_us > before.time_us;
  const Timing& low = rose ? before : after;
  const Timing& high = rose ? after : before;
  const Shift direction = rose ? Shift::slower : Shift::faster;
  const double change = high.time_us / low.time_us - 1;
  // Waiting only adds time, so it leaves the longer time in doubt, and with it any likeness of the two.
  if (high.disturbed || (low.disturbed && change <= threshold)) return Shift::noisy;
  if (!has_quartiles(before) || !has_quartiles(after)) return change > threshold ? direction : Shift::same;

  const double machine = yardstick_ratio(low, high);
  if (change <= threshold) {
    const double uncertainty = std::hypot(median_uncertainty(before), median_uncertainty(after));
    const bool machine_hides_change = std::max(machine, 1 / machine) - 1 > std::max(threshold, kYardstickJitter);
    return uncertainty <= std::max(threshold, kLeastGap) && !machine_hides_change ? Shift::same : Shift::noisy;
  }
  const bool apart = *high.q1_us > *low.q3_us * (1 + kLeastGap);
  const double explained_us = low.time_us * std::pow(std::max(machine, 1.0), kYardstickPower);
  // Noise only ever adds time, so it is the low end of the slower side that must be beyond the drift.
  const bool beyond = high.time_us > explained_us * (1 + threshold) && *high.q1_us > explained_us * (1 + drift);
  return apart && beyond ? direction : Shift::noisy;
}

std::vector<double> estimate_drifts(const std::vector<std::pair<Timing, Timing>>& pairs) {
  std::vector<double> drifts(pairs.size());
  if (pairs.size() < kLeastRatios) return drifts;
  std::vector<double> logs;
  std::vector<double> steps;
  std::vector<double> spreads;
  for (const auto& [before, after] : pairs) {
    const double log = std::log(after.time_us / before.time_us);
    if (!logs.empty()) steps.push_back(std::abs(log - logs.back()));
    logs.push_back(log);
    for (const Timing* timing : {&before, &after})
      spreads.push_back((*timing->q3_us - *timing->q1_us) / timing->time_us);
  }
  // Ratios also scatter when many kernels really changed. Only unsteady samples put that down to the machine.
  const double most = kDriftPerSpread * std::max(0.0, quantile(spreads, 0.9) - kQuietSpread);
  const double anywhere = kDeviations * median_deviation(logs);
  const double step = median(steps);
  for (size_t i = 0; i < logs.size(); ++i) {
    // A slow spell lasts for several problems, so one that stands out from those beside it was not merely in one.
    const double shared = std::max(0.0, std::copysign(1.0, logs[i]) * median_beside(logs, i));
    drifts[i] = std::min(most, std::expm1(std::min(anywhere, shared + step + kLoneDrift)));
  }
  return drifts;
}

}  // namespace convrig::report
