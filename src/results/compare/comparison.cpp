#include "results/compare/comparison.h"

#include <algorithm>
#include <functional>
#include <span>

#include "support/statistics.h"

namespace convrig::report {
namespace {

using OutcomeIndex = std::unordered_map<Problem, const Outcome*, ProblemHash>;

const std::vector<Outcome>& outcomes_of(const Run* run) {
  static const std::vector<Outcome> kNone;
  return run != nullptr ? run->outcomes : kNone;
}

OutcomeIndex index_outcomes(const Run* run) {
  OutcomeIndex index;
  for (const Outcome& outcome : outcomes_of(run)) index.emplace(outcome.entry.problem, &outcome);
  return index;
}

// Equal problems first. What is left is paired with the same layer in another layout, and then in another dtype too.
std::vector<ComparedProblem> pair_problems(const Run* a, const Run* b) {
  std::vector<ComparedProblem> problems;
  for (const Outcome& outcome : outcomes_of(a)) problems.push_back({.a = {&outcome}});
  std::vector<const Outcome*> unpaired;
  for (const Outcome& outcome : outcomes_of(b)) unpaired.push_back(&outcome);

  const std::function<Problem(Problem)> likenesses[] = {[](Problem problem) { return problem; },
                                                        [](Problem problem) {
                                                          problem.set_layouts(Layout::nchw);
                                                          return problem;
                                                        },
                                                        [](Problem problem) {
                                                          problem.dtype = Dtype::f32;
                                                          return problem;
                                                        },
                                                        without_dtype_and_layout};
  for (const auto& likeness : likenesses) {
    std::unordered_map<Problem, std::vector<ComparedProblem*>, ProblemHash> waiting;
    for (auto problem = problems.rbegin(); problem != problems.rend(); ++problem) {
      if (!problem->is_paired()) waiting[likeness(problem->entry().problem)].push_back(&*problem);
    }
    std::erase_if(unpaired, [&](const Outcome* outcome) {
      const auto partners = waiting.find(likeness(outcome->entry.problem));
      if (partners == waiting.end() || partners->second.empty()) return false;
      partners->second.back()->b.outcome = outcome;
      partners->second.pop_back();
      return true;
    });
  }
  for (const Outcome* outcome : unpaired) problems.push_back({.b = {outcome}});
  return problems;
}

const Result* default_in(const Side& side) {
  return side.outcome != nullptr ? side.outcome->default_of(side.outcome->results.front().backend) : nullptr;
}

bool lacks_default_kernel(const Side& side) {
  return side.outcome != nullptr && default_in(side) == nullptr && side.outcome->best() != nullptr;
}

void choose_kernel(Side& side, CompareBy by) {
  if (side.outcome == nullptr) return;
  side.result = by == CompareBy::default_kernel ? default_in(side) : side.outcome->best();
  if (side.result == nullptr) side.result = default_in(side);
  if (side.result == nullptr) side.result = &side.outcome->results.front();
  if (side.result->may_be_best()) side.timing = side.result->timing;
}

bool covers_both_gradients(const Side& side) {
  return side.timing && is_half_of_both_gradients(side.outcome->entry, *side.result);
}

// Makes a side's time the mean of both gradients', or takes it away if the other's is not known.
void average_gradients(Side& side, const OutcomeIndex& index, CompareBy by) {
  Problem problem = side.outcome->entry.problem;
  problem.dir = problem.dir == Direction::bwd_data ? Direction::bwd_weight : Direction::bwd_data;
  const auto found = index.find(problem);
  Side other{found != index.end() ? found->second : nullptr};
  choose_kernel(other, by);
  const bool known = other.timing && !covers_both_gradients(other);
  side.timing = known ? std::optional(Timing{(side.timing->time_us + other.timing->time_us) / 2}) : std::nullopt;
}

Change change_of(const ComparedProblem& problem, double threshold) {
  if (!problem.is_paired()) return problem.a.outcome != nullptr ? Change::only_a : Change::only_b;
  const bool fails_now = has_failed(*problem.b.result);
  if (problem.a.result->verdict == Verdict::wrong && !fails_now && problem.b.result->verdict == Verdict::unchecked)
    return Change::untimed;
  if (fails_now != has_failed(*problem.a.result)) return fails_now ? Change::broken : Change::fixed;
  if (!problem.ratio()) return Change::untimed;
  constexpr Change kOfShift[] = {Change::same, Change::faster, Change::slower, Change::noisy};
  return kOfShift[static_cast<size_t>(judge_shift(*problem.a.timing, *problem.b.timing, threshold, problem.drift))];
}

// Only the same kernels of the same library on the same device have no cause to move apart. The rest get the usual
// drift of those.
void find_drifts(Comparison& comparison) {
  if (comparison.a == nullptr || comparison.b == nullptr || describe(*comparison.a) != describe(*comparison.b)) return;
  std::vector<ComparedProblem*> alike;
  std::vector<std::pair<Timing, Timing>> pairs;
  for (ComparedProblem& problem : comparison.problems) {
    if (!problem.ratio() || problem.threshold_only || problem.kernel_changed()) continue;
    if (problem.a.timing->disturbed || problem.b.timing->disturbed) continue;
    if (problem.a.outcome->entry.problem != problem.b.outcome->entry.problem) continue;
    alike.push_back(&problem);
    pairs.emplace_back(*problem.a.timing, *problem.b.timing);
  }
  if (pairs.empty()) return;
  const std::vector<double> drifts = estimate_drifts(pairs);
  comparison.drift = median(drifts);
  for (ComparedProblem& problem : comparison.problems) problem.drift = comparison.drift;
  for (size_t i = 0; i < alike.size(); ++i) alike[i]->drift = drifts[i];
}

void find_verdict_changes(const ComparedProblem& problem, Comparison& comparison, std::vector<Result>& room_a,
                          std::vector<Result>& room_b) {
  if (problem.b.outcome == nullptr) return;
  const bool same_problem = problem.is_paired() && problem.a.outcome->entry.problem == problem.b.outcome->entry.problem;
  std::span<const Result> earlier;
  if (same_problem) earlier = comparison.a->all_results(*problem.a.outcome, room_a);
  size_t place = 0;
  for (const Result& after : comparison.b->all_results(*problem.b.outcome, room_b)) {
    const auto is_its = [&](const Result& other) {
      return other.kernel == after.kernel && other.ran_as == after.ran_as;
    };
    // The kernels mostly come in the same order.
    if (place >= earlier.size() || !is_its(earlier[place]))
      place = static_cast<size_t>(std::ranges::find_if(earlier, is_its) - earlier.begin());
    const Result* before = place < earlier.size() ? &earlier[place++] : nullptr;
    const bool fails = is_faulty(after);
    // A default that is another kernel now is still what users get, so its verdict is held to the old default's.
    if (before == nullptr && !fails && is_its(*problem.b.result)) before = problem.a.result;
    if (before != nullptr ? standing_of(*before) == standing_of(after) : !fails) continue;
    comparison.verdict_changes.push_back({&problem.b.outcome->entry, after.kernel,
                                          before != nullptr ? standing_of(*before) : "", standing_of(after),
                                          after.message});
  }
}

std::string list_runs(const std::vector<Run>& runs) {
  std::vector<std::string> names;
  names.reserve(runs.size());
  for (const Run& run : runs) names.push_back(describe(run));
  return fmt::format("{} holds {}", runs.front().source, join(names, "; "));
}

using RunPairs = std::vector<std::pair<const Run*, const Run*>>;

// Nothing, unless the key tells each side's runs apart and finds at least one pair.
RunPairs pair_runs_by(const std::vector<Run>& a, const std::vector<Run>& b, std::string (*key)(const Run&)) {
  RunPairs pairs;
  std::map<std::string, size_t> positions;
  for (const Run& run : a) {
    if (!positions.emplace(key(run), pairs.size()).second) return {};
    pairs.emplace_back(&run, nullptr);
  }
  for (const Run& run : b) {
    const auto [position, is_new] = positions.emplace(key(run), pairs.size());
    if (is_new) pairs.emplace_back();
    if (std::exchange(pairs[position->second].second, &run) != nullptr) return {};
  }
  return pairs.size() < a.size() + b.size() ? pairs : RunPairs{};
}

RunPairs pair_runs(const std::vector<Run>& a, const std::vector<Run>& b) {
  if (a.size() == 1 && b.size() == 1) return {{a.data(), b.data()}};
  std::string (*const keys[])(const Run&) = {
      [](const Run& run) { return run.setups[0].backend; },
      [](const Run& run) { return fmt::format("{}\n{}", run.setups[0].backend, name(run.cache)); },
      [](const Run& run) { return fmt::format("{}\n{}\n{}", run.setups[0].backend, name(run.cache), run.device); }};
  for (const auto key : keys) {
    if (RunPairs pairs = pair_runs_by(a, b, key); !pairs.empty()) return pairs;
  }
  throw Error("it is not clear what to compare with what; choose with --only-a and --only-b. {}. {}", list_runs(a),
              list_runs(b));
}

}  // namespace

std::optional<double> ComparedProblem::ratio() const {
  if (!a.timing || !b.timing) return std::nullopt;
  return b.timing->time_us / a.timing->time_us;
}

double ComparedProblem::added_us() const { return ratio() ? weight() * (b.timing->time_us - a.timing->time_us) : 0; }

bool ComparedProblem::kernel_changed() const {
  return is_paired() && !a.result->kernel.empty() && !b.result->kernel.empty() && a.result->kernel != b.result->kernel;
}

std::optional<bool> ComparedProblem::digests_agree() const {
  if (!is_paired() || a.result->digest.empty() || b.result->digest.empty()) return std::nullopt;
  if (a.outcome->entry.problem != b.outcome->entry.problem) return std::nullopt;
  return a.result->digest == b.result->digest;
}

int64_t Comparison::count(Change change) const {
  return std::count_if(problems.begin(), problems.end(),
                       [&](const ComparedProblem& problem) { return problem.change == change; });
}

int64_t Comparison::new_wrong_count() const {
  return std::count_if(verdict_changes.begin(), verdict_changes.end(), std::mem_fn(&VerdictChange::is_new_wrong));
}

std::vector<std::pair<std::string, PairedTimes>> Comparison::totals() const {
  std::map<std::string, PairedTimes> by_label;
  for (const ComparedProblem& problem : problems) {
    if (!problem.ratio()) continue;
    by_label[variants.label_of(problem.entry().problem)].add(problem.entry(), problem.a.timing->time_us,
                                                             problem.b.timing->time_us);
  }
  return {by_label.begin(), by_label.end()};
}

bool Comparison::has_times() const {
  return std::ranges::any_of(problems, [](const ComparedProblem& problem) { return problem.ratio().has_value(); });
}

Comparison compare_runs(const Run* a, const Run* b, const CompareOptions& options) {
  if (a != nullptr && b != nullptr && !a->is_observed() && !b->is_observed() && a->cache != b->cache) {
    throw Error(
        "{} was timed with a {} cache and {} with a {} one, and such times cannot be compared; run both with "
        "the same --cache",
        a->source, name(a->cache), b->source, name(b->cache));
  }
  Comparison comparison{.a = a, .b = b, .options = options, .problems = pair_problems(a, b)};
  if (a != nullptr) comparison.variants = a->variants();
  const OutcomeIndex in_a = index_outcomes(a);
  const OutcomeIndex in_b = index_outcomes(b);
  std::vector<Result> room_a;
  std::vector<Result> room_b;
  for (ComparedProblem& problem : comparison.problems) {
    problem.lacks_default =
        options.by == CompareBy::default_kernel && (lacks_default_kernel(problem.a) || lacks_default_kernel(problem.b));
    const CompareBy by = problem.lacks_default ? CompareBy::best : options.by;
    choose_kernel(problem.a, by);
    choose_kernel(problem.b, by);
    find_verdict_changes(problem, comparison, room_a, room_b);
    if (!problem.ratio()) continue;
    // Between two devices, a difference in the machine's speed is what is being asked about.
    if (a->device != b->device) problem.a.timing->yardstick_us.reset();
    const bool both_in_a = covers_both_gradients(problem.a);
    const bool both_in_b = covers_both_gradients(problem.b);
    if (both_in_a != both_in_b) average_gradients(both_in_a ? problem.b : problem.a, both_in_a ? in_b : in_a, by);

    problem.threshold_only = problem.ratio() && !(has_quartiles(*problem.a.timing) && has_quartiles(*problem.b.timing));
  }
  find_drifts(comparison);
  for (ComparedProblem& problem : comparison.problems) {
    problem.change = change_of(problem, options.threshold);
  }
  return comparison;
}

std::vector<Comparison> compare_files(const std::vector<Run>& a, const std::vector<Run>& b,
                                      const CompareOptions& options, Messages& messages) {
  std::vector<Comparison> comparisons;
  bool any_pair = false;
  for (const auto& [before, after] : pair_runs(a, b)) {
    const auto& problems = comparisons.emplace_back(compare_runs(before, after, options)).problems;
    any_pair = any_pair || std::any_of(problems.begin(), problems.end(), std::mem_fn(&ComparedProblem::is_paired));
  }
  if (!any_pair) throw Error("{} and {} have no problem in common", a.front().source, b.front().source);
  for (const Run* side : {a.data(), b.data()}) {
    if (side->is_unfinished) messages.left_out("part of " + side->source, "its run was not finished");
  }
  if (std::none_of(comparisons.begin(), comparisons.end(), std::mem_fn(&Comparison::has_times))) {
    messages.left_out("the times",
                      "nothing could be compared, since no problem has a right, timed kernel on both sides");
  }
  return comparisons;
}

double parse_threshold(std::string_view text) {
  std::string_view number = trim(text);
  if (number.ends_with('%')) number.remove_suffix(1);
  const auto percent = to_real(trim(number));
  if (!percent || *percent < 0) throw Error("--threshold is {}; expected a percentage, such as 5", in_quotes(text));
  return *percent / 100;
}

}  // namespace convrig::report
