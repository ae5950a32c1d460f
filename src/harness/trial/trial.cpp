#include "harness/trial/trial.h"

#include <algorithm>
#include <set>

#include "harness/check/checker.h"
#include "harness/trial/probing.h"
#include "harness/trial/screening.h"

namespace convrig::trial {
namespace {

std::vector<check::Candidate> for_checker(const Race& candidates) {
  std::vector<check::Candidate> all(candidates.size());
  std::ranges::transform(candidates, all.begin(), &Candidate::for_checker);
  return all;
}

// One back end's kernels, on their way through a trial.
struct RaceState {
  Race running;  // Those that run in full.
  Race waiting;
  std::vector<Hopeless> hopeless;
  std::optional<Candidate> winner;
  bool is_decided = false;
};

class Trial {
 public:
  Trial(const TrialContext& context, const Problem& problem, std::span<const Race> races)
      : context_(context), problem_(problem), buffers_(context.arena, problem, context.verify) {
    for (const Race& race : races) all_.insert(all_.end(), race.begin(), race.end());
    check::admit(buffers_, for_checker(all_));
    for (const Race& race : races) {
      RaceState& state = races_.emplace_back();
      for (const Candidate& one : race) {
        if (one.result->is_in_play())
          (may_be_hopeless(context, problem, one) ? state.waiting : state.running).push_back(one);
      }
    }
  }

  void run() {
    check_in_full(of_all_races(&RaceState::running));
    for (RaceState& state : races_) {
      state.hopeless = find_hopeless(context_, problem_, state.waiting, state.running);
      for (const Hopeless& one : state.hopeless)
        std::erase_if(state.waiting, [&](const Candidate& other) { return other.result == one.candidate.result; });
    }
    // A winner that fails a later check gives way to the next.
    while (!std::ranges::all_of(races_, &RaceState::is_decided)) {
      check_in_full(of_all_races(&RaceState::waiting));
      for (RaceState& state : races_)
        std::ranges::copy(std::exchange(state.waiting, {}), std::back_inserter(state.running));
      for (RaceState& state : races_) {
        if (!state.is_decided) race(state);
      }
      if (context_.verify) scrutinise();
      for (RaceState& state : races_) decide(state);
    }
    finish();
  }

 private:
  Race of_all_races(Race RaceState::*part) const {
    Race all;
    for (const RaceState& state : races_) all.insert(all.end(), (state.*part).begin(), (state.*part).end());
    return all;
  }

  bool may_win(const Candidate& candidate) const {
    return candidate.result->is_in_play() && (!context_.tuning || candidate.result->verdict == Verdict::exact);
  }

  void check_in_full(const Race& candidates) {
    if (candidates.empty()) return;
    has_real_data_ = true;
    if (!context_.verify) return check::run_unchecked(buffers_, for_checker(candidates));
    check::verify(buffers_, for_checker(candidates), context_.exhaustive);
    run_early_probe(context_, buffers_, candidates);
  }

  void race(RaceState& state) {
    if (!std::exchange(has_real_data_, true)) buffers_.set_reals();
    Race field = state.running;
    std::erase_if(field, [&](const Candidate& candidate) { return !may_win(candidate); });
    std::vector<timing::Candidate> timed;
    for (const Candidate& candidate : field) {
      const auto sample = [&](timing::SamplingPhase phase) {
        std::optional<timing::Sample> taken;
        noting_failure(*candidate.result, [&] { taken = candidate.kernel->sample(buffers_, phase); });
        return taken;
      };
      timed.push_back({sample, candidate.kernel->first_sample_us(), candidate.result->is_default,
                       candidate.kernel->quickest_launch_us()});
    }
    const devices::SamplingPolicy& policy = context_.policy;
    timing::race(timed, {policy.least_final_samples, policy.most_final_samples, policy.final_us, policy.patience_us,
                         policy.lone_sample_us});

    state.winner.reset();
    for (size_t i = 0; i < field.size(); ++i) {
      const auto& timing = field[i].result->timing = timed[i].timing;
      if (timing && (!state.winner || timing->time_us < state.winner->result->timing->time_us)) state.winner = field[i];
    }
  }

  // After the timing, so that what sets in only after many calls has set in.
  void scrutinise() {
    Race chosen;
    for (const RaceState& state : races_) {
      for (const Candidate& candidate : state.running) {
        const bool wins = !state.is_decided && state.winner && state.winner->result == candidate.result;
        const bool is_new = !probed_.contains(candidate.result);
        if (!may_win(candidate) || !(wins || (is_new && is_always_probed(context_, candidate)))) continue;
        check::verify_again(
            buffers_, candidate.for_checker(), [&] { candidate.kernel->replay(buffers_); }, context_.exhaustive, wins);
        if (!may_win(candidate)) continue;
        if (is_new) chosen.push_back(candidate);
        probed_.insert(candidate.result);
      }
    }
    run_probes(context_, buffers_, chosen);
    has_real_data_ = false;
  }

  // A kernel was hopeless beside one that may since have turned out wrong.
  void decide(RaceState& state) const {
    if (state.is_decided) return;
    if (state.winner && !may_win(*state.winner)) return;
    double best_us = state.winner ? state.winner->result->timing->time_us : HUGE_VAL;
    for (const Hopeless& one : state.hopeless) {
      if (one.checked.is_in_play()) best_us = std::min(best_us, one.estimate_us);
    }
    std::erase_if(state.hopeless, [&](const Hopeless& one) {
      if (one.least_us <= best_us) state.waiting.push_back(one.candidate);
      return one.least_us <= best_us;
    });
    state.is_decided = state.waiting.empty();
  }

  void finish() {
    for (const RaceState& state : races_) {
      for (const Candidate& candidate : state.running) {
        Result& result = *candidate.result;
        if (context_.verify && result.is_in_play() && !probed_.contains(&result)) note_unprobed(result);
      }
      for (const Hopeless& hopeless : state.hopeless) conclude(context_, problem_, hopeless);
    }
    for (const Candidate& candidate : all_) {
      Result& result = *candidate.result;
      if (!may_win(candidate)) result.timing.reset();
      if (result.timing && context_.roofline != nullptr)
        result.floor_us = devices::floor_us(problem_, *context_.roofline, result.cache == CacheMode::cold);
    }
  }

  const TrialContext& context_;
  const Problem& problem_;
  check::TestBuffers buffers_;
  Race all_;
  std::vector<RaceState> races_;
  std::set<const Result*> probed_;
  bool has_real_data_ = false;
};

}  // namespace

void run_trial(const TrialContext& context, const Problem& problem, std::span<const Race> races) {
  Trial(context, problem, races).run();
}

}  // namespace convrig::trial
