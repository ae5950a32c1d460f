#include "harness/trial/screening.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "harness/check/checker.h"
#include "harness/trial/on_slice.h"
#include "harness/trial/probing.h"
#include "harness/trial/projection.h"
#include "harness/trial/slices.h"

namespace convrig::trial {
namespace {

// The same method on narrower vectors does not make up this much on a larger problem.
constexpr double kClearlyBehind = 1.35;

// A shorter call is not worth a verdict that holds only for a slice.
double least_skipped_us(const Candidate& candidate) { return candidate.is_users ? 250'000 : 1'000; }

// Waiting for a processor must neither make a kernel look hopeless, nor its rival look quick.
struct SliceTime {
  double least_us = HUGE_VAL;  // Without any waiting.
  double most_us = HUGE_VAL;
};

// The best of several launches, of which the first may load code. Given `is_slow`, it stops once the answer to that is
// clear. A kernel that fails has a least time of 0, which sends it on.
SliceTime time_on(OnSlice& slice, const Candidate& part, const std::function<bool(double)>& is_slow = nullptr) {
  constexpr int kLaunches = 3;
  constexpr double kFarBeyond = 2;
  SliceTime time;
  noting_failure(*part.result, [&] {
    for (int i = 0; i < kLaunches && time.least_us > 0; ++i) {
      // On a GPU a bare launch's time includes the host's work, which a sample's does not.
      const double time_us = i == 0 ? check::timed_launch(slice.buffers(), part.kernel->launcher())
                                    : part.kernel->sample(slice.buffers(), timing::SamplingPhase::racing).time_us;
      time.most_us = std::min(time.most_us, time_us);
      time.least_us = std::min(time.least_us, std::max(0.0, time_us - part.kernel->latest_wait_us()));
      if (is_slow && (!is_slow(time.least_us) || (i > 0 && is_slow(time.least_us / kFarBeyond)))) break;
    }
  });
  return part.result->is_in_play() ? time : SliceTime{.least_us = 0};
}

// From the smallest slice up, so that the slowest kernels never see a larger one.
std::vector<Hopeless> slower_on_a_part(const TrialContext& context, const Problem& problem, Race left, double best_us) {
  std::vector<Hopeless> found;
  std::map<const Result*, double> on_smaller_us;
  for (size_t index = context.slices.size(); index-- > 0 && !left.empty();) {
    // The likely winners go first, and tighten the bound for the others.
    std::ranges::stable_sort(left, {}, [&](const Candidate& one) { return on_smaller_us[one.result]; });
    OnSlice slice(context, index, left, false);
    if (!slice.pairs().empty()) slice.buffers().set_reals();
    for (const OnSlice::Pair& pair : slice.pairs()) {
      const Projection projection(problem, context.slices, index, on_smaller_us[pair.whole.result]);
      const auto is_slow = [&](double time_us) {
        return projection.least_us(time_us) > best_us && projection.likely_us(time_us) > least_skipped_us(pair.whole);
      };
      const auto [time_us, most_us] = time_on(slice, pair.part, is_slow);
      const bool is_hopeless = is_slow(time_us) && !projection.needs_larger_slice(time_us);
      on_smaller_us[pair.whole.result] = time_us;
      best_us = std::min(best_us, projection.most_us(most_us));
      if (!is_hopeless) continue;
      const size_t checked_on = projection.has_grown(time_us) && !pair.whole.is_users ? index + 1 : index;
      found.push_back({pair.whole, checked_on, projection.likely_us(time_us), projection.least_us(time_us)});
      std::erase_if(left, [&](const Candidate& one) { return one.result == pair.whole.result; });
    }
  }
  return found;
}

std::vector<Hopeless> behind_the_default(const TrialContext& context, Race older, const Candidate& by_default) {
  if (older.empty()) return {};
  older.insert(older.begin(), by_default);
  OnSlice slice(context, 0, older, false);
  if (slice.pairs().size() < 2 || slice.pairs().front().whole.result != by_default.result) return {};
  slice.buffers().set_reals();
  const double default_us = time_on(slice, slice.pairs().front().part).most_us;
  const auto is_behind = [&](double time_us) { return time_us > kClearlyBehind * default_us; };
  std::vector<Hopeless> found;
  for (size_t i = 1; i < slice.pairs().size() && default_us < HUGE_VAL; ++i) {
    const double ratio = time_on(slice, slice.pairs()[i].part, is_behind).least_us / default_us;
    const double estimate_us = ratio * by_default.kernel->quickest_launch_us().value_or(0);
    if (ratio > kClearlyBehind && estimate_us > least_skipped_us(slice.pairs()[i].whole))
      found.push_back({slice.pairs()[i].whole, 0, estimate_us, estimate_us});
  }
  return found;
}

// A fault on a slice may not show on the whole, which must then decide. But a library's engine that is imprecise on a
// slice is hardly better on sums that are no shorter, and that is not worth seconds to see again.
bool is_settled(const Hopeless& hopeless) {
  constexpr double kLongCallUs = 250'000;
  if (hopeless.checked.is_in_play()) return true;
  return !hopeless.candidate.is_users && check::is_only_imprecise(hopeless.checked) &&
         hopeless.estimate_us > kLongCallUs;
}

void keep_those_that_are_settled(const TrialContext& context, std::vector<Hopeless>& all) {
  for (Hopeless& hopeless : all) hopeless.checked.status = Status::unsupported;
  for (size_t index = 0; index < context.slices.size(); ++index) {
    Race here;
    for (const Hopeless& hopeless : all) {
      if (hopeless.slice == index) here.push_back(hopeless.candidate);
    }
    OnSlice slice(context, index, here, context.verify);
    if (context.verify && !slice.pairs().empty()) {
      check::verify(slice.buffers(), slice.for_checker(), false);
      Race probed;
      for (const OnSlice::Pair& pair : slice.pairs()) {
        if (!pair.part.result->is_in_play()) continue;
        is_always_probed(context, pair.part) ? probed.push_back(pair.part) : note_unprobed(*pair.part.result);
      }
      TrialContext without_slices = context;
      without_slices.slices.clear();
      run_probes(without_slices, slice.buffers(), probed);
    }
    for (const OnSlice::Pair& pair : slice.pairs()) {
      std::ranges::find(all, pair.whole.result, [](const Hopeless& one) { return one.candidate.result; })->checked =
          *pair.part.result;
    }
  }
  std::erase_if(all, std::not_fn(is_settled));
}

}  // namespace

bool may_be_hopeless(const TrialContext& context, const Problem& problem, const Candidate& candidate) {
  if (context.slices.empty() || candidate.result->is_default) return false;
  // On a CPU, a slice's own build takes as long as a call, unless the problem is large.
  const double floor_us = context.roofline != nullptr ? devices::floor_us(problem, *context.roofline, false) : 0;
  return candidate.is_users || candidate.has_older_isa || floor_us >= context.policy.least_screened_us;
}

std::vector<Hopeless> find_hopeless(const TrialContext& context, const Problem& problem, const Race& waiting,
                                    const Race& tried) {
  if (waiting.empty()) return {};
  double best_us = HUGE_VAL;
  const Candidate* by_default = nullptr;
  for (const Candidate& candidate : tried) {
    if (!candidate.result->is_in_play()) continue;
    best_us = std::min(best_us, candidate.kernel->quickest_launch_us().value_or(HUGE_VAL));
    if (candidate.result->is_default) by_default = &candidate;
  }
  Race older;
  Race others;
  for (const Candidate& one : waiting) (one.has_older_isa && by_default != nullptr ? older : others).push_back(one);
  std::vector<Hopeless> found = slower_on_a_part(context, problem, others, best_us);
  if (by_default != nullptr)
    std::ranges::move(behind_the_default(context, older, *by_default), std::back_inserter(found));
  keep_those_that_are_settled(context, found);
  return found;
}

void conclude(const TrialContext& context, const Problem& problem, const Hopeless& hopeless) {
  Result& result = *hopeless.candidate.result;
  result = hopeless.checked;
  result.digest.clear();  // It is the slice's.
  if (context.verify) {
    result.coverage = "checked on " + describe_slice(context.slices[hopeless.slice], problem);
    if (result.verdict == Verdict::wrong) result.message += "; it was " + result.coverage;
    check::add_remark(result.coverage, hopeless.checked.coverage);
  }
  result.timing = {hopeless.estimate_us, hopeless.estimate_us, hopeless.estimate_us, 0, true};
  result.timing->estimated = true;
}

}  // namespace convrig::trial
