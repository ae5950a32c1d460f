#include "measure/race.h"

#include <algorithm>
#include <limits>

#include "measure/statistics.h"

namespace convrig::measure {
namespace {

// After each round, a kernel stays only if its best sample is within this factor of the leader's. Noise only ever adds
// time, so the best sample is the fairest to judge by, and the margin narrows as there are more to choose from.
constexpr double kMargins[] = {1.6, 1.25, 1.1, 1.04, 1.02};

struct Lane {
  Contender* contender;
  std::vector<double> samples;
  bool failed = false;
  bool measured_afresh = false;

  double best() const { return *std::min_element(samples.begin(), samples.end()); }

  void take_sample(Heat heat) {
    const auto time_us = failed ? std::nullopt : contender->sample(heat);
    failed = !time_us;
    if (time_us) samples.push_back(*time_us);
  }
};

// Returns the lanes that were never ruled out. Long calls are steady, so it stops once the leader's have taken
// `time_us`.
std::vector<Lane*> eliminate(std::vector<Lane*> lanes, double time_us) {
  for (size_t round = 0; round < std::size(kMargins) && lanes.size() > 1; ++round) {
    for (Lane* lane : lanes) {
      if (lane->samples.size() <= round) lane->take_sample(Heat::racing);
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
  for (Lane* lane : lanes) {
    lane->samples.clear();
    lane->measured_afresh = true;
  }
  for (int round = 0; round < heat.most_samples; ++round) {
    for (Lane* lane : lanes) {
      if (round < heat.least_samples || (!lane->failed && round * lane->best() < heat.time_us)) {
        lane->take_sample(Heat::final);
      }
    }
  }
}

Lane* fastest_of(const std::vector<Lane*>& lanes) {
  Lane* fastest = nullptr;
  for (Lane* lane : lanes) {
    if (lane->failed) continue;
    if (lane->samples.empty()) return lane;
    if (fastest == nullptr || median(lane->samples) < median(fastest->samples)) fastest = lane;
  }
  return fastest;
}

}  // namespace

void race(std::span<Contender> contenders, const FinalHeat& final_heat) {
  std::vector<Lane> lanes;
  for (Contender& contender : contenders) {
    lanes.push_back({&contender});
    if (contender.first_sample) lanes.back().samples.push_back(*contender.first_sample);
  }
  std::vector<Lane*> all(lanes.size());
  std::transform(lanes.begin(), lanes.end(), all.begin(), [](Lane& lane) { return &lane; });

  const Lane* winner = fastest_of(eliminate(all, final_heat.time_us / 4));
  std::vector<Lane*> finalists;
  std::copy_if(all.begin(), all.end(), std::back_inserter(finalists),
               [&](const Lane* lane) { return lane == winner || lane->contender->always_final; });
  measure_afresh(finalists, final_heat);
  for (Lane* leader = fastest_of(all); leader != nullptr && !leader->measured_afresh; leader = fastest_of(all)) {
    measure_afresh({leader}, final_heat);
  }

  for (const Lane& lane : lanes) {
    lane.contender->timing.reset();
    if (lane.failed) continue;
    lane.contender->timing = summarise(lane.samples);
    lane.contender->timing->raced_out = !lane.measured_afresh;
  }
}

}  // namespace convrig::measure
