#include "harness/timing/race.h"

#include <algorithm>
#include <cmath>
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

struct SampleSet {
  Candidate* candidate;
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

  bool agrees_with_checked_calls() const {
    constexpr double kAgreement = 0.05;
    const auto& rough_us = candidate->rough_us;
    return rough_us && std::abs(best() / *rough_us - 1) < kAgreement;
  }

  bool is_borne_out() const { return candidate->first_sample || agrees_with_checked_calls(); }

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
    // The median of two is moved by either, and noise only ever adds time.
    if (!measured_afresh && times.size() == 2) times = {std::min(times[0], times[1])};
    Timing timing = summarise(times);
    timing.raced_out = !measured_afresh;
    timing.disturbed = disturbed;
    if (!yardsticks.empty()) timing.yardstick_us = median(yardsticks);
    return timing;
  }

  void take_turn(SamplingPhase phase, double patience_us) {
    ++turns;
    while (!failed) {
      const auto sample = candidate->sample(phase);
      failed = !sample;
      if (failed) return;
      samples.push_back(*sample);
      if (!sample->disturbed) return;
      lost_us += sample->time_us;
      if (lost_us >= patience_us || samples.size() - turns >= kMostRetakes) return;
    }
  }
};

// Returns those that were never ruled out. Long calls are steady, so it stops once the leader's have taken
// `time_us`.
std::vector<SampleSet*> eliminate(std::vector<SampleSet*> sets, double time_us, double patience_us) {
  for (size_t round = 0; round < std::size(kMargins) && sets.size() > 1; ++round) {
    for (SampleSet* set : sets) {
      if (set->turns <= round) set->take_turn(SamplingPhase::racing, patience_us);
    }
    // Any one sample may be a bad one. A whole pass lies between the two, so that one stall does not spoil both.
    for (SampleSet* set : sets) {
      if (round == 0 && !set->is_borne_out()) set->take_turn(SamplingPhase::racing, patience_us);
    }
    std::erase_if(sets, [](const SampleSet* set) { return set->failed; });
    double leader = std::numeric_limits<double>::infinity();
    for (const SampleSet* set : sets) leader = std::min(leader, set->best());
    std::erase_if(sets, [&](const SampleSet* set) { return set->best() > leader * kMargins[round]; });
    if (leader * static_cast<double>(round + 1) >= time_us) break;
  }
  return sets;
}

// In turns, so that a drift of the machine's speed is shared.
void measure_afresh(const std::vector<SampleSet*>& sets, const StoppingCriterion& criterion) {
  for (SampleSet* set : sets) *set = {.candidate = set->candidate, .failed = set->failed, .measured_afresh = true};
  for (int round = 0; round < criterion.most_samples; ++round) {
    for (SampleSet* set : sets) {
      if (set->samples.size() == 1 && set->best() > criterion.lone_sample_us && set->agrees_with_checked_calls())
        continue;
      if (round < criterion.least_samples || (!set->failed && round * set->best() < criterion.time_us)) {
        set->take_turn(SamplingPhase::final, criterion.patience_us);
      }
    }
  }
}

// A default whose time is too long makes every gain look larger. So one that was disturbed, or is far slower than it
// was in the race, is measured once more, and the better measurement stands. So is any finalist whose last sample is
// far quicker than the others, since a CPU's caches can take four calls to fill.
void measure_again_if_slowed(SampleSet& set, double best_in_race_us, const StoppingCriterion& criterion) {
  constexpr double kFarSlower = 1.3;
  if (set.failed) return;
  const Timing first = set.timing();
  const double shown_us =
      std::min(set.samples.back().time_us, set.candidate->always_final ? best_in_race_us : HUGE_VAL);
  if (!first.disturbed && first.time_us <= kFarSlower * shown_us) return;
  SampleSet second = set;
  measure_afresh({&second}, criterion);
  if (second.failed || second.timing().time_us < first.time_us) set = std::move(second);
}

SampleSet* fastest_of(const std::vector<SampleSet*>& sets) {
  SampleSet* fastest = nullptr;
  for (SampleSet* set : sets) {
    if (set->failed) continue;
    if (set->samples.empty()) return set;
    if (fastest == nullptr || set->timing().time_us < fastest->timing().time_us) fastest = set;
  }
  return fastest;
}

}  // namespace

Timing summarise(const std::vector<double>& samples_us) {
  return {median(samples_us), quantile(samples_us, 0.25), quantile(samples_us, 0.75), std::ssize(samples_us)};
}

void race(std::span<Candidate> candidates, const StoppingCriterion& criterion) {
  std::vector<SampleSet> sets;
  for (Candidate& candidate : candidates) {
    const auto& first = candidate.first_sample;
    sets.push_back(first ? SampleSet{&candidate, {Sample{*first}}, 1} : SampleSet{&candidate});
  }
  std::vector<SampleSet*> all(sets.size());
  std::transform(sets.begin(), sets.end(), all.begin(), [](SampleSet& set) { return &set; });

  const SampleSet* winner =
      fastest_of(eliminate(all, criterion.time_us / 4, kRacingShareOfPatience * criterion.patience_us));
  std::vector<SampleSet*> finalists;
  std::copy_if(all.begin(), all.end(), std::back_inserter(finalists),
               [&](const SampleSet* set) { return set == winner || set->candidate->always_final; });
  std::vector<double> bests_us(finalists.size());
  std::ranges::transform(finalists, bests_us.begin(), &SampleSet::best);
  measure_afresh(finalists, criterion);
  // If the winner was disturbed too, the machine is busy, and a second try would fare no better.
  const bool is_calm = winner != nullptr && !winner->failed && !winner->timing().disturbed;
  for (size_t i = 0; i < finalists.size() && is_calm; ++i)
    measure_again_if_slowed(*finalists[i], bests_us[i], criterion);
  for (SampleSet* leader = fastest_of(all); leader != nullptr && !leader->measured_afresh; leader = fastest_of(all)) {
    measure_afresh({leader}, criterion);
  }

  for (const SampleSet& set : sets) set.candidate->timing = set.failed ? std::nullopt : std::optional(set.timing());
}

}  // namespace convrig::timing
