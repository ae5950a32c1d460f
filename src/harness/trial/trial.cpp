#include "harness/trial/trial.h"

#include "harness/check/checker.h"

namespace convrig::trial {
namespace {

check::Candidate for_checker(const Candidate& candidate) { return {&candidate.kernel->launcher(), candidate.result}; }

bool is_out(const Candidate& candidate) {
  return candidate.result->status != Status::ok || candidate.result->verdict == Verdict::wrong;
}

// Returns the winner, if any is left.
const Candidate* race_once(const devices::SamplingPolicy& policy, const check::TestBuffers& buffers, const Race& race) {
  std::vector<timing::Candidate> timed;
  for (const Candidate& candidate : race) {
    const auto sample = [&](timing::SamplingPhase phase) {
      std::optional<timing::Sample> taken;
      noting_failure(*candidate.result, [&] { taken = candidate.kernel->sample(buffers, phase); });
      return taken;
    };
    timed.push_back({sample, candidate.kernel->first_sample_us(), candidate.result->is_default});
  }
  timing::race(timed, {policy.least_final_samples, policy.most_final_samples, policy.final_us, policy.patience_us});

  const Candidate* winner = nullptr;
  for (size_t i = 0; i < race.size(); ++i) {
    const auto& timing = race[i].result->timing = timed[i].timing;
    if (timing && (winner == nullptr || timing->time_us < winner->result->timing->time_us)) winner = &race[i];
  }
  return winner;
}

// A winner that goes wrong only after many runs, or only when replayed, gives way to the next.
void find_winner(const TrialContext& context, check::TestBuffers& buffers, Race race) {
  for (;;) {
    std::erase_if(race, is_out);
    if (context.exact_only)
      std::erase_if(race, [](const Candidate& one) { return one.result->verdict != Verdict::exact; });
    const Candidate* winner = race_once(context.policy, buffers, race);
    if (winner == nullptr || !context.verify) return;
    check::verify_again(
        buffers, for_checker(*winner), [&] { winner->kernel->replay(buffers); }, context.exhaustive);
    if (!is_out(*winner)) return;
    winner->result->timing.reset();
  }
}

}  // namespace

void run_trial(const TrialContext& context, const Problem& problem, std::span<const Race> races) {
  check::TestBuffers buffers(context.arena, problem, context.verify);
  std::vector<check::Candidate> candidates;
  for (const Race& race : races) {
    for (const Candidate& candidate : race) candidates.push_back(for_checker(candidate));
  }
  check::admit(buffers, candidates);
  if (context.verify) {
    check::verify(buffers, candidates, context.exhaustive);
  } else {
    check::run_unchecked(buffers, candidates);
  }
  for (const Race& race : races) find_winner(context, buffers, race);
  for (const auto& [kernel, result] : candidates) {
    if (result->timing && context.roofline != nullptr)
      result->floor_us = devices::floor_us(problem, *context.roofline, result->cache == CacheMode::cold);
  }
}

}  // namespace convrig::trial
