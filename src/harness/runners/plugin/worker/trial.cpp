#include "harness/runners/plugin/worker/trial.h"

#include <algorithm>
#include <numeric>

#include "harness/check/checker.h"
#include "harness/check/host/rounding.h"
#include "harness/timing/race.h"

namespace convrig::runners::plugin {
namespace {

// A built kernel, as the checker and the race use it. It refers to itself, so it stays where it is made.
class Competitor {
 public:
  Competitor(const TrialContext& context, int64_t job, const check::TestBuffers& buffers, Candidate& candidate)
      : context_(context), buffers_(buffers), candidate_(candidate), suspect_{job, result().backend, result().kernel} {
    const auto launch = [&candidate](const Operands& operands, void* workspace) {
      candidate.module->launch(*candidate.kernel, operands, workspace);
    };
    kernel_ =
        trial::adapted(buffers.problem(), candidate.conversion, launch, candidate.kernel->workspace, buffers.ops());
    kernel_.watch = [this](const std::function<void()>& once) {
      attend([&] { checked_runs_us_.push_back(context_.device.run_once(once)); });
      if (checked_runs_us_.size() == 2) second_run_disturbed_ = context_.device.conditions().disturbed;
    };
    result().workspace = std::accumulate(kernel_.scratch.begin(), kernel_.scratch.end(), int64_t{0});
  }
  Competitor(const Competitor&) = delete;

  Result& result() const { return candidate_.result; }
  check::Candidate checked() const { return {&kernel_, &result()}; }
  bool may_race() const { return result().status == Status::ok && result().verdict != Verdict::wrong; }

  timing::Candidate candidate() {
    estimate_us_ = *std::min_element(checked_runs_us_.begin(), checked_runs_us_.end());
    timing::Candidate candidate{[this](timing::SamplingPhase phase) { return try_sample(phase); }};
    candidate.always_final = result().is_default;
    // The second checked run was on real data, with everything loaded.
    if (context_.settings.cache == CacheMode::warm && checked_runs_us_.size() >= 2 && !second_run_disturbed_) {
      const devices::SamplingPolicy policy = context_.device.policy();
      const double share = checked_runs_us_[1] / checked_runs_us_[0];
      if (estimate_us_ >= policy.long_call_us && share >= policy.least_share_of_first &&
          share <= policy.most_share_of_first) {
        candidate.first_sample = checked_runs_us_[1];
      }
    }
    return candidate;
  }

  // May throw a KernelFailure.
  timing::Sample sample(timing::SamplingPhase phase) {
    double time_us = 0;
    attend([&] {
      if (!sampler_ || phase != phase_) sampler_ = sampler_for(phase_ = phase);
      time_us = sampler_();
    });
    estimate_us_ = std::min(estimate_us_, time_us);
    const devices::Conditions conditions = context_.device.conditions();
    return {time_us, conditions.disturbed, conditions.yardstick_us};
  }

 private:
  // The reference and the other back ends share the kernel's threads, and so their rounding mode.
  void attend(const std::function<void()>& work) const {
    const bool all_threads = candidate_.module->uses_openmp();
    try {
      context_.attend(suspect_, work);
    } catch (const check::KernelFailure&) {
      check::restore_rounding(all_threads);
      throw;
    }
    if (check::restore_rounding(all_threads))
      throw check::KernelFailure(Status::error, "it left the floating-point rounding mode changed");
  }

  devices::Sampler sampler_for(timing::SamplingPhase phase) const {
    const devices::SamplingPolicy policy = context_.device.policy();
    return context_.device.sampler(
        {[this, scratch = buffers_.scratch_of(kernel_)] { kernel_.launch(buffers_.operands(), scratch); },
         candidate_.module->may_be_captured(), context_.settings.cache, estimate_us_,
         phase == timing::SamplingPhase::racing ? policy.racing_sample_us : policy.final_sample_us,
         candidate_.module->uses_openmp()});
  }

  std::optional<timing::Sample> try_sample(timing::SamplingPhase phase) {
    std::optional<timing::Sample> taken;
    check::noting_failure(result(), [&] { taken = sample(phase); });
    return taken;
  }

  const TrialContext& context_;
  const check::TestBuffers& buffers_;
  Candidate& candidate_;
  KernelId suspect_;
  check::Kernel kernel_;
  std::vector<double> checked_runs_us_;
  bool second_run_disturbed_ = false;
  double estimate_us_ = 0;
  timing::SamplingPhase phase_ = timing::SamplingPhase::racing;
  devices::Sampler sampler_;
};

// Returns the winner, if any is left.
Competitor* race_once(const TrialContext& context, const std::vector<Competitor*>& field) {
  std::vector<timing::Candidate> candidates(field.size());
  std::transform(field.begin(), field.end(), candidates.begin(), [](Competitor* one) { return one->candidate(); });
  const devices::SamplingPolicy policy = context.device.policy();
  timing::race(candidates,
               {policy.least_final_samples, policy.most_final_samples, policy.final_us, policy.patience_us});

  Competitor* winner = nullptr;
  for (size_t i = 0; i < field.size(); ++i) {
    const auto& timing = field[i]->result().timing = candidates[i].timing;
    if (timing && (winner == nullptr || timing->time_us < winner->result().timing->time_us)) winner = field[i];
  }
  return winner;
}

// A winner that goes wrong only after many runs, or only when replayed, gives way to the next.
void race_one_backend(const TrialContext& context, check::TestBuffers& buffers, std::vector<Competitor*> field) {
  for (;;) {
    std::erase_if(field, [](const Competitor* one) { return !one->may_race(); });
    Competitor* winner = race_once(context, field);
    if (winner == nullptr || !context.settings.verify) return;
    check::verify_again(
        buffers, winner->checked(), [&] { winner->sample(timing::SamplingPhase::final); }, context.settings.exhaustive);
    if (winner->may_race()) return;
    winner->result().timing.reset();
  }
}

}  // namespace

void run_trial(const TrialContext& context, int64_t job, const Problem& problem,
               const std::vector<Candidate*>& candidates) {
  // Building may have changed it, and no launch is to be blamed for that.
  const auto uses_openmp = [](const Candidate* candidate) { return candidate->module->uses_openmp(); };
  check::restore_rounding(std::any_of(candidates.begin(), candidates.end(), uses_openmp));
  check::TestBuffers buffers(context.arena, problem, context.settings.verify);
  std::deque<Competitor> competitors;
  std::vector<check::Candidate> checked;
  std::map<const Module*, std::vector<Competitor*>> fields;
  for (Candidate* candidate : candidates) {
    checked.push_back(competitors.emplace_back(context, job, buffers, *candidate).checked());
    fields[candidate->module].push_back(&competitors.back());
  }
  check::admit(buffers, checked);
  if (context.settings.verify) {
    check::verify(buffers, checked, context.settings.exhaustive);
  } else {
    check::run_unchecked(buffers, checked);
  }
  for (const auto& [module, field] : fields) race_one_backend(context, buffers, field);
}

}  // namespace convrig::runners::plugin
