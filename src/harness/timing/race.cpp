#include "harness/timing/race.h"

#include <algorithm>
#include <limits>

#include "support/statistics.h"

namespace convrig::timing {
namespace {

// After each round, a kernel stays only if its best sample is within this factor of the leader's. Noise only ever adds
// time, so the best sample is the fairest to judge by, and the margin narrows as there are more to choose from.
constexpr double kMargins[] = {1.6, 1.25, 1.1, 1.04, 1.02};

// Quartiles of fewer samples say nothing.
constexpr size_t kLeastUndisturbed = 3;
// A short call's sample costs more than the call, so patience alone would not bound the retakes.
constexpr size_t kMostRetakes = 100;
// A race needs only one good sample of a kernel, and has many kernels.
constexpr double kRacingShareOfPatience = 0.2;

struct Lane {
  Contender* contender;
  std::vector<Sample> samples;
  size_t turns = 0;
  double lost_us = 0;
  bool failed = false;
  bool measured_afresh = false;

  double best() const {
    double least = std::numeric_limits<double>::infinity();
    for (const Sample& sample : samples) least = std::min(least, sample.time_us);
    return least;
  }

  Timing timing() const {
    const auto undisturbed =
        std::count_if(samples.begin(), samples.end(), [](const Sample& s) { return !s.disturbed; });
    const bool disturbed =
        static_cast<size_t>(undisturbed) < (measured_afresh ? std::min(turns, kLeastUndisturbed) : 1);
    std::vector<double> times;
    std::vector<double> yardsticks;
    for (const Sample& sample : samples) {
      if (sample.disturbed && !disturbed) continue;
      times.push_back(sample.time_us);
      if (sample.yardstick_us) yardsticks.push_back(*sample.yardstick_us);
    }
    Timing timing = summarise(times);
    timing.raced_out = !measured_afresh;
    timing.disturbed = disturbed;
    if (!yardsticks.empty()) timing.yardstick_us = median(yardsticks);
    return timing;
  }

  void take_turn(Heat heat, double patience_us) {
    ++turns;
    while (!failed) {
      const auto sample = contender->sample(heat);
      failed = !sample;
      if (failed) return;
      samples.push_back(*sample);
      if (!sample->disturbed) return;
      lost_us += sample->time_us;
      if (lost_us >= patience_us || samples.size() - turns >= kMostRetakes) return;
    }
  }
};

// Returns the lanes that were never ruled out. Long calls are steady, so it stops once the leader's have taken
// `time_us`.
std::vector<Lane*> eliminate(std::vector<Lane*> lanes, double time_us, double patience_us) {
  for (size_t round = 0; round < std::size(kMargins) && lanes.size() > 1; ++round) {
    for (Lane* lane : lanes) {
      if (lane->turns <= round) lane->take_turn(Heat::racing, patience_us);
    }
    std::erase_if(lanes, [](const Lane* lane) { return lane->failed; });
    double leader = std::numeric_limits<double>::infinity();
    for (const Lane* lane : lanes) leader = std::min(leader, lane->best());
    std::erase_if(lanes, [&](const Lane* lane) { return lane->best() > leader * kMargins[round]; });
    if (leader * static_cast<double>(round + 1) >= time_us) break;
  }
  return lanes;
}

// In turns, so that a drift of the machine's speed is shared.
void measure_afresh(const std::vector<Lane*>& lanes, const FinalHeat& heat) {
  for (Lane* lane : lanes) *lane = {.contender = lane->contender, .failed = lane->failed, .measured_afresh = true};
  for (int round = 0; round < heat.most_samples; ++round) {
    for (Lane* lane : lanes) {
      if (round < heat.least_samples || (!lane->failed && round * lane->best() < heat.time_us)) {
        lane->take_turn(Heat::final, heat.patience_us);
      }
    }
  }
}

Lane* fastest_of(const std::vector<Lane*>& lanes) {
  Lane* fastest = nullptr;
  for (Lane* lane : lanes) {
    if (lane->failed) continue;
    if (lane->samples.empty()) return lane;
    if (fastest == nullptr || lane->timing().time_us < fastest->timing().time_us) fastest = lane;
  }
  return fastest;
}

}  // namespace

Timing summarise(const std::vector<double>& samples_us) {
  return {median(samples_us), quantile(samples_us, 0.25), quantile(samples_us, 0.75), std::ssize(samples_us)};
}

void race(std::span<Contender> contenders, const FinalHeat& final_heat) {
  std::vector<Lane> lanes;
  for (Contender& contender : contenders) {
    const auto& first = contender.first_sample;
    lanes.push_back(first ? Lane{&contender, {Sample{*first}}, 1} : Lane{&contender});
  }
  std::vector<Lane*> all(lanes.size());
  std::transform(lanes.begin(), lanes.end(), all.begin(), [](Lane& lane) { return &lane; });

  const Lane* winner =
      fastest_of(eliminate(all, final_heat.time_us / 4, kRacingShareOfPatience * final_heat.patience_us));
  std::vector<Lane*> finalists;
  std::copy_if(all.begin(), all.end(), std::back_inserter(finalists),
               [&](const Lane* lane) { return lane == winner || lane->contender->always_final; });
  measure_afresh(finalists, final_heat);
  for (Lane* leader = fastest_of(all); leader != nullptr && !leader->measured_afresh; leader = fastest_of(all)) {
    measure_afresh({leader}, final_heat);
  }

  for (const Lane& lane : lanes) lane.contender->timing = lane.failed ? std::nullopt : std::optional(lane.timing());
}

}  // namespace convrig::timing
