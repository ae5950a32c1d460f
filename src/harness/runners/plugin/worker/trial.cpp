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
  Competitor(const Bench& bench, int64_t job, const check::Stage& stage, Candidate& candidate)
      : bench_(bench), stage_(stage), candidate_(candidate), suspect_{job, result().backend, result().kernel} {
    const auto launch = [&candidate](const Operands& operands, void* workspace) {
      candidate.module->launch(*candidate.kernel, operands, workspace);
    };
    subject_ = trial::adapted(stage.problem(), candidate.form, launch, candidate.kernel->workspace, stage.executor());
    subject_.watch = [this](const std::function<void()>& once) {
      attend([&] { checked_runs_us_.push_back(bench_.device.run_once(once)); });
      if (checked_runs_us_.size() == 2) second_run_disturbed_ = bench_.device.conditions().disturbed;
    };
    result().workspace = std::accumulate(subject_.scratch.begin(), subject_.scratch.end(), int64_t{0});
  }
  Competitor(const Competitor&) = delete;

  Result& result() const { return candidate_.result; }
  check::Entrant entrant() const { return {&subject_, &result()}; }
  bool may_race() const { return result().status == Status::ok && result().verdict != Verdict::wrong; }

  timing::Contender contender() {
    estimate_us_ = *std::min_element(checked_runs_us_.begin(), checked_runs_us_.end());
    timing::Contender contender{[this](timing::Heat heat) { return try_sample(heat); }};
    contender.always_final = result().is_default;
    // The second checked run was on real data, with everything loaded.
    if (bench_.settings.cache == CacheMode::warm && checked_runs_us_.size() >= 2 && !second_run_disturbed_) {
      const devices::Pace pace = bench_.device.pace();
      const double share = checked_runs_us_[1] / checked_runs_us_[0];
      if (estimate_us_ >= pace.long_call_us && share >= pace.least_share_of_first &&
          share <= pace.most_share_of_first) {
        contender.first_sample = checked_runs_us_[1];
      }
    }
    return contender;
  }

  // May throw a KernelFailure.
  timing::Sample sample(timing::Heat heat) {
    double time_us = 0;
    attend([&] {
      if (!stopwatch_ || heat != heat_) stopwatch_ = stopwatch_for(heat_ = heat);
      time_us = stopwatch_();
    });
    estimate_us_ = std::min(estimate_us_, time_us);
    const devices::Conditions conditions = bench_.device.conditions();
    return {time_us, conditions.disturbed, conditions.yardstick_us};
  }

 private:
  // The reference and the other back ends share the kernel's threads, and so their rounding mode.
  void attend(const std::function<void()>& work) const {
    const bool all_threads = candidate_.module->uses_openmp();
    try {
      bench_.attend(suspect_, work);
    } catch (const check::KernelFailure&) {
      check::restore_rounding(all_threads);
      throw;
    }
    if (check::restore_rounding(all_threads))
      throw check::KernelFailure(Status::error, "it left the floating-point rounding mode changed");
  }

  devices::Stopwatch stopwatch_for(timing::Heat heat) const {
    const devices::Pace pace = bench_.device.pace();
    return bench_.device.stopwatch(
        {[this, scratch = stage_.scratch_of(subject_)] { subject_.launch(stage_.operands(), scratch); },
         candidate_.module->may_be_captured(), bench_.settings.cache, estimate_us_,
         heat == timing::Heat::racing ? pace.racing_sample_us : pace.final_sample_us,
         candidate_.module->uses_openmp()});
  }

  std::optional<timing::Sample> try_sample(timing::Heat heat) {
    std::optional<timing::Sample> taken;
    check::noting_failure(result(), [&] { taken = sample(heat); });
    return taken;
  }

  const Bench& bench_;
  const check::Stage& stage_;
  Candidate& candidate_;
  Suspect suspect_;
  check::Subject subject_;
  std::vector<double> checked_runs_us_;
  bool second_run_disturbed_ = false;
  double estimate_us_ = 0;
  timing::Heat heat_ = timing::Heat::racing;
  devices::Stopwatch stopwatch_;
};

// Returns the winner, if any is left.
Competitor* race_once(const Bench& bench, const std::vector<Competitor*>& field) {
  std::vector<timing::Contender> contenders(field.size());
  std::transform(field.begin(), field.end(), contenders.begin(), [](Competitor* one) { return one->contender(); });
  const devices::Pace pace = bench.device.pace();
  timing::race(contenders, {pace.least_final_samples, pace.most_final_samples, pace.final_us, pace.patience_us});

  Competitor* winner = nullptr;
  for (size_t i = 0; i < field.size(); ++i) {
    const auto& timing = field[i]->result().timing = contenders[i].timing;
    if (timing && (winner == nullptr || timing->time_us < winner->result().timing->time_us)) winner = field[i];
  }
  return winner;
}

// A winner that goes wrong only after many runs, or only when replayed, gives way to the next.
void race_one_backend(const Bench& bench, check::Stage& stage, std::vector<Competitor*> field) {
  for (;;) {
    std::erase_if(field, [](const Competitor* one) { return !one->may_race(); });
    Competitor* winner = race_once(bench, field);
    if (winner == nullptr || !bench.settings.verify) return;
    check::verify_again(
        stage, winner->entrant(), [&] { winner->sample(timing::Heat::final); }, bench.settings.exhaustive);
    if (winner->may_race()) return;
    winner->result().timing.reset();
  }
}

}  // namespace

void hold_trial(const Bench& bench, int64_t job, const Problem& problem, const std::vector<Candidate*>& candidates) {
  // Building may have changed it, and no launch is to be blamed for that.
  const auto uses_openmp = [](const Candidate* candidate) { return candidate->module->uses_openmp(); };
  check::restore_rounding(std::any_of(candidates.begin(), candidates.end(), uses_openmp));
  check::Stage stage(bench.arena, problem, bench.settings.verify);
  std::deque<Competitor> competitors;
  std::vector<check::Entrant> entrants;
  std::map<const Module*, std::vector<Competitor*>> fields;
  for (Candidate* candidate : candidates) {
    entrants.push_back(competitors.emplace_back(bench, job, stage, *candidate).entrant());
    fields[candidate->module].push_back(&competitors.back());
  }
  check::admit(stage, entrants);
  if (bench.settings.verify) {
    check::verify(stage, entrants, bench.settings.exhaustive);
  } else {
    check::run_unchecked(stage, entrants);
  }
  for (const auto& [module, field] : fields) race_one_backend(bench, stage, field);
}

}  // namespace convrig::runners::plugin
