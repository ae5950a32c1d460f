#include "results/report/findings.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "results/compare/participation.h"
#include "results/compare/significance.h"
#include "results/report/live/native_savings.h"
#include "results/report/live/plugin_speeds.h"
#include "results/report/miopen_cures.h"
#include "results/report/units.h"

namespace convrig::report {
namespace {

using Timed = std::vector<TimedProblem>;

constexpr size_t kNamedProblems = 3;

template <typename Measure>
Timed largest_by(Timed problems, Measure measure) {
  std::stable_sort(problems.begin(), problems.end(), [&](const TimedProblem& a, const TimedProblem& b) {
    return std::invoke(measure, a) > std::invoke(measure, b);
  });
  return problems;
}

template <typename Measure>
double sum_of(const Timed& problems, Measure measure) {
  return std::accumulate(problems.begin(), problems.end(), 0.0,
                         [&](double sum, const TimedProblem& problem) { return sum + std::invoke(measure, problem); });
}

struct FailingKernel {
  const Entry* first_entry = nullptr;
  const Result* first = nullptr;
  int64_t problems = 0;
};

// One line for each kernel that `fails` picks, on however many problems it does so.
void report_failures(const Run& run, bool (*fails)(const Result&), std::string_view verb, Tone tone,
                     std::vector<Finding>& findings) {
  std::map<std::pair<std::string_view, std::string_view>, FailingKernel> kernels;
  int64_t problems = 0;
  int64_t defaults = 0;
  const Lineup lineup = run.lineup();
  for (const Outcome& outcome : run.outcomes) {
    bool any = false;
    bool any_default = false;
    for (const Result& result : outcome.results) {
      if (!fails(result)) continue;
      FailingKernel& kernel =
          kernels.try_emplace({result.backend, result.kernel}, FailingKernel{&outcome.entry, &result}).first->second;
      ++kernel.problems;
      any = true;
      any_default = any_default || (result.is_library_default() && !lineup.is_plugin(result.backend));
    }
    problems += any ? 1 : 0;
    defaults += any_default ? 1 : 0;
  }
  if (kernels.empty()) return;
  std::vector<std::string> cases;
  for (const auto& [key, kernel] : kernels) {
    const Result& first = *kernel.first;
    cases.push_back(fmt::format("{} on {}{}: {}", first.kernel.empty() ? first.backend : first.kernel,
                                describe_layer(*kernel.first_entry),
                                kernel.problems > 1 ? fmt::format(" and {} more", kernel.problems - 1) : "",
                                first.message.empty() ? standing_of(first) : first.message));
  }
  std::string text =
      fmt::format("{} {} on {}.", counted(std::ssize(kernels), "kernel"), verb, counted(problems, "problem"));
  if (defaults > 0) text += fmt::format(" On {} it is the library's default, which users get.", defaults);
  findings.push_back(with_cases({tone, text}, cases, 8));
}

void report_verdicts(const Run& run, std::vector<Finding>& findings) {
  std::map<Verdict, int64_t> counts;
  int64_t partly_checked = 0;
  for (const Outcome& outcome : run.outcomes) {
    for (const Result& result : outcome.results) {
      if (result.status == Status::ok || result.verdict == Verdict::wrong) ++counts[result.verdict];
      if (result.status == Status::ok && !result.coverage.empty()) ++partly_checked;
    }
  }
  report_failures(
      run, [](const Result& result) { return result.verdict == Verdict::wrong; }, "gave wrong results", Tone::bad,
      findings);
  std::vector<std::string> passes;
  for (const auto& [verdict, wording] : {std::pair{Verdict::exact, "exact"}, std::pair{Verdict::close, "close"},
                                         std::pair{Verdict::passed, "passed by an outside program's own check"}}) {
    if (counts[verdict] > 0) passes.push_back(fmt::format("{} {}", counts[verdict], wording));
  }
  if (counts[Verdict::wrong] == 0 && !passes.empty()) {
    findings.push_back(
        {Tone::good, fmt::format("No kernel that was checked is wrong: {}{}.", join(passes, ", "),
                                 partly_checked > 0 ? fmt::format("; {} checked only in part", partly_checked) : "")});
  }
  if (counts[Verdict::unchecked] > 0 && !run.is_observed()) {
    findings.push_back({Tone::caution, fmt::format("{} ran unchecked, so nothing is known of {} output.",
                                                   counted(counts[Verdict::unchecked], "kernel"),
                                                   counts[Verdict::unchecked] == 1 ? "its" : "their")});
  }
  report_failures(run, broke_down, "crashed, hung or failed", Tone::caution, findings);
}

void report_untimed(const Run& run, std::vector<Finding>& findings) {
  std::vector<std::string> cases;
  for (const Outcome& outcome : run.outcomes) {
    if (outcome.best() != nullptr) continue;
    const Result& first = outcome.results.front();
    cases.push_back(describe_layer(outcome.entry) + (first.message.empty() ? "" : ": " + first.message));
  }
  if (cases.empty()) return;
  findings.push_back(with_cases(
      {Tone::caution, fmt::format("The totals leave out {} with no {}.", counted(std::ssize(cases), "problem"),
                                  run.is_observed() ? "observed time" : "right, timed kernel")},
      cases, kNamedProblems));
}

Finding where_time_goes(const Run& run, const Timed& timed, std::string_view where) {
  const double total = total_best_us(timed);
  size_t leaders = 0;
  double leaders_us = 0;
  while (leaders < timed.size() && leaders_us <= total / 2) leaders_us += timed[leaders++].best_us();
  Finding finding{.text = fmt::format("The convolutions{} take {}{}", where, format_time(total),
                                      run.is_observed() ? "" : " with the best kernels")};
  if (run.other_time_us) finding.text += fmt::format(", and everything else {}", format_time(*run.other_time_us));
  finding.text += timed.size() == 1 ? "."
                                    : fmt::format(". Of {} problems, {} {} {} of their time.", timed.size(), leaders,
                                                  leaders == 1 ? "takes" : "take", format_percent(leaders_us / total));
  for (size_t i = 0; i < std::min<size_t>(timed.size(), 5); ++i) {
    finding.cases.push_back(fmt::format("{}: {}, as {} x {}", describe_layer(*timed[i].entry),
                                        format_percent(timed[i].best_us() / total), timed[i].entry->count,
                                        format_time(timed[i].best->timing->time_us)));
  }
  return finding;
}

void report_default_cost(const Lineup& lineup, const Timed& timed, std::string_view where,
                         std::vector<Finding>& findings) {
  const auto cost_of = [](const TimedProblem& problem) {
    return problem.weight * (problem.by_default->timing->time_us - problem.tuned->timing->time_us);
  };
  Timed with_default = timed;
  std::erase_if(with_default, [](const TimedProblem& problem) { return problem.by_default == nullptr; });
  with_default = largest_by(with_default, cost_of);
  if (with_default.empty()) return;
  const double best =
      sum_of(with_default, [](const TimedProblem& problem) { return problem.weight * problem.tuned->timing->time_us; });
  const bool has_native = std::any_of(
      timed.begin(), timed.end(), [](const TimedProblem& problem) { return problem.best->backend == kNativeBackend; });
  const char* const aside = has_native ? ", native kernels aside" : "";
  const double cost = sum_of(with_default, cost_of);
  if (cost == 0) {
    findings.push_back(
        {.text = fmt::format("No kernel that was tried{} beat {}{}.", where, describe_baselines(with_default), aside)});
    return;
  }
  int64_t beaten = 0;
  Finding finding;
  for (const TimedProblem& problem : with_default) {
    if (judge_shift(*problem.tuned->timing, *problem.by_default->timing, kDefaultThreshold) != Shift::slower) continue;
    if (++beaten > static_cast<int64_t>(kNamedProblems)) continue;
    finding.cases.push_back(fmt::format("{}: {} x {} by default, and {} with {}", describe_layer(*problem.entry),
                                        problem.entry->count, format_time(problem.by_default->timing->time_us),
                                        format_time(problem.tuned->timing->time_us), problem.tuned->kernel));
  }
  finding.text =
      fmt::format("{}{} cost {} more than the best{}: {} against {}. The default is clearly beaten on {} of {}.",
                  describe_baselines(with_default), where, format_percent(cost / best), aside, format_time(best + cost),
                  format_time(best), beaten, counted(std::ssize(with_default), "problem"));
  if (const auto caveat = lineup.caveat_on(with_default[0].by_default->backend)) finding.cases.push_back(*caveat);
  findings.push_back(finding);
}

void report_roofline(const Timed& timed, std::string_view where, std::vector<Finding>& findings) {
  Timed known = largest_by(timed, &TimedProblem::above_floor_us);
  std::erase_if(known, [](const TimedProblem& problem) { return !problem.roofline_share(); });
  if (known.empty()) return;
  const double floor =
      sum_of(known, [](const TimedProblem& problem) { return problem.weight * *problem.best->floor_us; });
  Finding finding{.text = fmt::format("The best kernels{} reach {} of the roofline, which allows {}.", where,
                                      format_percent(floor / total_best_us(known)), format_time(floor))};
  for (size_t i = 0; i < std::min(known.size(), kNamedProblems) && known[i].above_floor_us() > 0; ++i) {
    finding.cases.push_back(fmt::format("{}: at {}, with {} to gain", describe_layer(*known[i].entry),
                                        format_percent(*known[i].roofline_share()),
                                        format_time(known[i].above_floor_us())));
  }
  if (!finding.cases.empty()) finding.text += " These lie furthest from it, in time:";
  findings.push_back(finding);
  // A tenth is within what the two measurements can differ by.
  static constexpr double kMostCredibleShare = 1.1;
  const auto beyond = std::count_if(known.begin(), known.end(), [](const TimedProblem& problem) {
    return problem.roofline_share() > kMostCredibleShare;
  });
  if (beyond == 0) return;
  findings.push_back(
      {Tone::caution, fmt::format("The roofline is too low for {}: the device was busy when its ceilings were "
                                  "measured, or a kernel skips arithmetic, as Winograd's do.",
                                  counted(beyond, "problem"))});
}

// What going from one variant to another does to the time of one kind of kernel.
struct VariantChange {
  PairedTimes times;
  int64_t faster = 0;
  const Entry* most_saved = nullptr;
  double most_saved_us = 0;

  void add(const Entry& entry, const Timing& before, const Timing& after) {
    times.add(entry, before.time_us, after.time_us);
    if (judge_shift(before, after, kDefaultThreshold) != Shift::faster) return;
    ++faster;
    const double saved_us = static_cast<double>(entry.count) * (before.time_us - after.time_us);
    if (saved_us <= most_saved_us) return;
    most_saved_us = saved_us;
    most_saved = &entry;
  }

  std::string effect() const {
    const double saved_us = times.theirs_us - times.ours_us;
    return fmt::format("would {} {} ({}) on the {} measured both ways", saved_us >= 0 ? "save" : "add",
                       format_time(std::abs(saved_us)), format_percent(std::abs(saved_us) / times.theirs_us),
                       counted(times.problems, "problem"));
  }
};

// Each layer's first variant in the workload is what the others are held to. Whoever changes a program's layout gets
// the library's default kernels, and not the best, so the advice goes by those.
void report_variants(const Timed& timed, std::vector<Finding>& findings) {
  struct Changes {
    VariantChange by_default, best;
  };
  const Timed in_order =
      largest_by(timed, [](const TimedProblem& problem) { return -static_cast<double>(problem.row); });
  std::unordered_map<Problem, const TimedProblem*, ProblemHash> firsts;
  std::map<std::pair<std::string, std::string>, Changes> all;
  for (const TimedProblem& other : in_order) {
    const auto [place, is_first] = firsts.try_emplace(without_dtype_and_layout(other.entry->problem), &other);
    if (is_first) continue;
    const TimedProblem& first = *place->second;
    Changes& changes = all[{describe_variant(first.entry->problem), describe_variant(other.entry->problem)}];
    changes.best.add(*first.entry, *first.best->timing, *other.best->timing);
    if (first.by_default != nullptr && other.by_default != nullptr)
      changes.by_default.add(*first.entry, *first.by_default->timing, *other.by_default->timing);
  }
  for (const auto& [variants, changes] : all) {
    const bool has_defaults = changes.by_default.times.problems > 0;
    const VariantChange& change = has_defaults ? changes.by_default : changes.best;
    const std::string kernels = has_defaults                                 ? describe_baselines(timed)
                                : timed[0].best->backend == kObservedBackend ? "the observed kernels"
                                                                             : "the best kernels";
    Finding finding{.text = fmt::format("{} in place of {} {}, with {}; it is clearly faster on {}.", variants.second,
                                        variants.first, change.effect(), kernels, change.faster)};
    if (change.most_saved != nullptr) {
      finding.cases.push_back(
          fmt::format("{}: {} saved", describe_layer(*change.most_saved), format_time(change.most_saved_us)));
    }
    if (changes.best.effect() != change.effect())
      finding.cases.push_back(fmt::format("With the best kernels on both sides, it {}.", changes.best.effect()));
    findings.push_back(finding);
  }
}

// Holds the best kernel that takes the epilogue itself to the best that is followed by a pass.
void report_fusion(const Run& run, const Timed& timed, std::string_view where, std::vector<Finding>& findings) {
  int64_t problems = 0;
  int64_t wins = 0;
  double unfused_us = 0;
  double saved_us = 0;
  for (const TimedProblem& problem : timed) {
    const Outcome& outcome = run.outcomes[problem.row];
    if (!outcome.entry.problem.is_fused()) continue;
    double fused = HUGE_VAL;
    double unfused = HUGE_VAL;
    for (const Result& result : outcome.results) {
      // PyTorch makes passes of its own.
      if (!result.may_be_best() || result.backend == kTorchBackend) continue;
      double& best = contains(result.ran_as, "unfused") ? unfused : fused;
      best = std::min(best, result.timing->time_us);
    }
    if (std::isinf(fused) || std::isinf(unfused)) continue;
    const auto count = static_cast<double>(outcome.entry.count);
    ++problems;
    wins += fused < unfused ? 1 : 0;
    unfused_us += count * unfused;
    saved_us += count * std::max(0.0, unfused - fused);
  }
  if (problems == 0) return;
  findings.push_back(
      {.text = fmt::format("Fusing the epilogue{} saves {} ({}) against a separate pass. A fused kernel is "
                           "the faster on {} of the {} measured both ways.",
                           where, format_time(saved_us), format_percent(saved_us / unfused_us), wins,
                           counted(problems, "problem"))});
}

void report_backends(const Timed& timed, std::vector<Finding>& findings) {
  std::map<std::string_view, int64_t> wins;
  for (const TimedProblem& problem : timed) ++wins[problem.best->backend];
  std::vector<std::string> parts;
  parts.reserve(wins.size());
  for (const auto& [backend, count] : wins)
    parts.push_back(fmt::format("{} on {}", backend, counted(count, "problem")));
  findings.push_back({.text = fmt::format("The best kernel comes from {}.", join(parts, ", from "))});
}

void report_times(const Run& run, const Timed& timed, const std::string& where, std::vector<Finding>& findings) {
  const Lineup lineup = run.lineup();
  findings.push_back(where_time_goes(run, timed, where));
  report_default_cost(lineup, timed, where, findings);
  NativeSavings native;
  PluginSpeeds plugins;
  for (const TimedProblem& problem : timed) {
    native.add(run.outcomes[problem.row]);
    plugins.add(lineup, run.outcomes[problem.row]);
  }
  if (const auto sentence = native.sentence(where)) findings.push_back({.text = *sentence + '.'});
  for (const std::string& sentence : plugins.sentences(lineup, where)) findings.push_back({.text = sentence + '.'});
  report_fusion(run, timed, where, findings);
  report_roofline(timed, where, findings);
}

void report_idle_plugins(const Run& run, std::vector<Finding>& findings) {
  Participation participation;
  for (const Outcome& outcome : run.outcomes) participation.add(outcome);
  for (const auto& [backend, sentence] : participation.idle()) {
    if (run.lineup().is_plugin(backend)) findings.push_back({Tone::caution, sentence});
  }
}

}  // namespace

double TimedProblem::default_cost_us() const {
  return by_default != nullptr ? weight * (by_default->timing->time_us - best->timing->time_us) : 0;
}

double TimedProblem::above_floor_us() const {
  return roofline_share() ? weight * std::max(0.0, best->timing->time_us - *best->floor_us) : 0;
}

std::optional<double> TimedProblem::roofline_share() const {
  if (!best->floor_us || *best->floor_us <= 0) return std::nullopt;
  return *best->floor_us / best->timing->time_us;
}

std::vector<TimedProblem> timed_problems(const Run& run) {
  const Lineup lineup = run.lineup();
  Timed timed;
  for (size_t row = 0; row < run.outcomes.size(); ++row) {
    const Outcome& outcome = run.outcomes[row];
    const Result* best = outcome.best();
    if (best == nullptr) continue;
    TimedProblem problem{
        .row = row, .entry = &outcome.entry, .best = best, .weight = static_cast<double>(outcome.entry.count)};
    problem.by_default = lineup.baseline(outcome);
    for (const Result& result : outcome.results) {
      if (!result.is_best || result.backend == kNativeBackend) continue;
      if (problem.tuned == nullptr || result.timing->time_us < problem.tuned->timing->time_us) problem.tuned = &result;
    }
    timed.push_back(problem);
  }
  return largest_by(timed, &TimedProblem::best_us);
}

std::vector<std::pair<std::string, Timed>> by_variant(const Run& run, const Timed& problems) {
  const Variants variants = run.variants();
  std::map<std::string, Timed> by_label;
  for (const TimedProblem& problem : problems) by_label[variants.label_of(problem.entry->problem)].push_back(problem);
  std::vector<std::pair<std::string, Timed>> in_order;
  for (const std::string& label : variants.labels()) {
    if (by_label.contains(label)) in_order.emplace_back(label, std::move(by_label[label]));
  }
  return in_order;
}

std::string describe_baselines(const Timed& problems) {
  std::set<std::string_view> backends;
  for (const TimedProblem& problem : problems) {
    if (problem.by_default != nullptr) backends.insert(problem.by_default->backend);
  }
  return describe_defaults(join(backends, "'s and "));
}

double total_best_us(const std::vector<TimedProblem>& problems) { return sum_of(problems, &TimedProblem::best_us); }

std::vector<Finding> find_out(const Run& run) {
  std::vector<Finding> findings;
  report_verdicts(run, findings);
  for (Finding& cure : miopen_cures(run)) findings.push_back(std::move(cure));
  for (const std::string& doubt : run.doubts) findings.push_back({Tone::caution, doubt});
  report_idle_plugins(run, findings);
  report_untimed(run, findings);
  const Timed timed = timed_problems(run);
  if (timed.empty()) return findings;
  report_variants(timed, findings);
  for (const auto& [label, problems] : by_variant(run, timed)) report_times(run, problems, in_variant(label), findings);
  if (run.setups.size() > 1) report_backends(timed, findings);
  if (std::any_of(timed.begin(), timed.end(), [](const TimedProblem& problem) {
        return is_half_of_both_gradients(*problem.entry, *problem.best);
      })) {
    findings.push_back({Tone::muted, std::string(kHalvedGradients)});
  }
  return findings;
}

}  // namespace convrig::report
