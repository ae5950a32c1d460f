#include "results/report/comparison_findings.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "results/report/units.h"

namespace convrig::report {
namespace {

using Describe = std::function<std::string(const ComparedProblem&)>;

// Adds "N problems: what" with those that `describe_case` has something to say of, unless there are none.
void list_problems(const Comparison& comparison, Tone tone, std::string_view before, std::string_view after,
                   const Describe& describe_case, std::vector<Finding>& findings, size_t most = 5) {
  std::vector<std::string> cases;
  for (const ComparedProblem& problem : comparison.problems) {
    const std::string text = describe_case(problem);
    if (!text.empty()) cases.push_back(text);
  }
  if (cases.empty()) return;
  const Finding finding{tone, fmt::format("{}{}{}", before, counted(std::ssize(cases), "problem"), after)};
  findings.push_back(most > 0 ? with_cases(finding, cases, most) : finding);
}

std::string with_message(std::string_view text, std::string_view message) {
  return message.empty() ? std::string(text) : fmt::format("{} ({})", text, message);
}

void report_verdict_changes(const Comparison& comparison, bool wrong, std::vector<Finding>& findings) {
  std::vector<std::string> cases;
  for (const VerdictChange& change : comparison.verdict_changes) {
    if (change.is_new_wrong() != wrong) continue;
    cases.push_back(fmt::format("{} on {}: {} in A, {}", change.kernel, describe_layer(*change.entry),
                                change.in_a.empty() ? "not tried" : change.in_a,
                                with_message(fmt::format("{} in B", change.in_b), change.message)));
  }
  if (cases.empty()) return;
  const int64_t count = std::ssize(cases);
  findings.push_back(
      wrong ? with_cases({Tone::bad, fmt::format("B has {}.", counted(count, "new wrong result"))}, cases, 20)
            : with_cases({Tone::caution, fmt::format("{} changed{}.", counted(count, "verdict"),
                                                     comparison.new_wrong_count() > 0 ? " besides" : "")},
                         cases));
}

void report_totals(const Comparison& comparison, std::vector<Finding>& findings) {
  if (!comparison.has_times()) return;
  Tone tone = comparison.has_regression() ? Tone::plain : Tone::good;
  if (comparison.is_mostly_noise()) tone = Tone::caution;
  findings.push_back({comparison.count(Change::slower) > 0 ? Tone::bad : tone, describe_shifts(comparison) + "."});
  for (const auto& [label, times] : comparison.totals()) {
    findings.push_back(
        {.text = fmt::format("Weighted by count, the problems{} timed on both sides take {} in A and {} in B: {}.",
                             in_variant(label), format_time(times.theirs_us), format_time(times.ours_us),
                             format_change(times.ours_us / times.theirs_us))});
  }
}

// How many times as much work B holds, if every paired count says the same; 0 if they disagree.
double common_count_ratio(const Comparison& comparison) {
  std::optional<double> common;
  for (const ComparedProblem& problem : comparison.problems) {
    if (!problem.is_paired()) continue;
    const double ratio =
        static_cast<double>(problem.b.outcome->entry.count) / static_cast<double>(problem.a.outcome->entry.count);
    if (common && std::abs(ratio / *common - 1) > 1e-9) return 0;
    common = ratio;
  }
  return common.value_or(1);
}

double time_in_convolutions(const Run& run) {
  double total = 0;
  for (const Outcome& outcome : run.outcomes) {
    if (const Result* best = outcome.best()) total += static_cast<double>(outcome.entry.count) * best->timing->time_us;
  }
  return total;
}

void report_time_outside(const Comparison& comparison, double count_ratio, std::vector<Finding>& findings) {
  const Run& a = *comparison.a;
  const Run& b = *comparison.b;
  if (!a.is_observed() || !b.is_observed()) return;
  if (!a.other_time_us || !b.other_time_us) {
    findings.push_back(
        {Tone::muted,
         fmt::format("How much of the difference lies outside convolutions is not known: {} records only them.",
                     (a.other_time_us ? b : a).source)});
    return;
  }
  // Two traces of the same step, repeated a different number of times.
  const double scale = count_ratio > 0 ? 1 / count_ratio : 1;
  const double inside_a = time_in_convolutions(a);
  const double inside_b = scale * time_in_convolutions(b);
  const double outside_b = scale * *b.other_time_us;
  const double all_a = inside_a + *a.other_time_us;
  const double all_b = inside_b + outside_b;
  findings.push_back(
      {.text = fmt::format(
           "All recorded work takes {} in A and {} in B{}. Of that {}, {} lies in convolutions and {} outside them.",
           format_time(all_a), format_time(all_b), scale != 1 ? ", scaled to A's counts" : "",
           format_added(all_b - all_a), format_added(inside_b - inside_a),
           format_added(outside_b - *a.other_time_us))});
}

void report_digests(const Comparison& comparison, std::vector<Finding>& findings) {
  const auto agreeing = std::count_if(comparison.problems.begin(), comparison.problems.end(),
                                      [](const ComparedProblem& problem) { return problem.digests_agree() == true; });
  if (agreeing > 0) {
    findings.push_back(
        {Tone::good, fmt::format("On integer data, A and B agree bit for bit on {}.", counted(agreeing, "problem"))});
  }
  list_problems(
      comparison, Tone::caution, "On integer data, A and B give different outputs on ", ".",
      [](const ComparedProblem& problem) {
        if (problem.digests_agree() != false) return std::string();
        return fmt::format("{}: {} in A, {} in B", describe_layer(problem.entry()), standing_of(*problem.a.result),
                           standing_of(*problem.b.result));
      },
      findings);
}

void report_pairing(const Comparison& comparison, std::vector<Finding>& findings) {
  list_problems(
      comparison, Tone::plain, "The kernel changed on ", ".",
      [](const ComparedProblem& problem) {
        if (!problem.kernel_changed()) return std::string();
        return fmt::format("{}: {} to {}", describe_layer(problem.entry()), problem.a.result->kernel,
                           problem.b.result->kernel);
      },
      findings);
  list_problems(
      comparison, Tone::plain, "The layout or dtype changed on ", ", which are paired all the same.",
      [](const ComparedProblem& problem) {
        if (!problem.is_paired() || problem.entry().problem == problem.b.outcome->entry.problem) return std::string();
        return fmt::format("{}: now {}", describe_layer(problem.entry()),
                           describe_variant(problem.b.outcome->entry.problem));
      },
      findings, 3);
  for (const auto& [change, before] :
       {std::pair{Change::only_a, "Only A has "}, std::pair{Change::only_b, "Only B has "},
        std::pair{Change::untimed, "There is no pair of times to compare for "}}) {
    const Change wanted = change;
    list_problems(
        comparison, Tone::caution, before, ".",
        [&](const ComparedProblem& problem) { return problem.change == wanted ? describe_layer(problem.entry()) : ""; },
        findings);
  }
}

void report_doubts(const Comparison& comparison, std::vector<Finding>& findings) {
  for (const Run* run : {comparison.a, comparison.b}) {
    if (run == nullptr) continue;
    for (const std::string& doubt : run->doubts) findings.push_back({Tone::caution, doubt});
  }
  if (comparison.b == nullptr || comparison.b->is_observed()) return;
  list_problems(
      comparison, Tone::caution, "B ran unchecked on ", ", so a wrong result there would not show.",
      [](const ComparedProblem& problem) {
        return std::string(problem.b.timing && problem.b.result->verdict == Verdict::unchecked ? "yes" : "");
      },
      findings, 0);
}

void report_caveats(const Comparison& comparison, double count_ratio, std::vector<Finding>& findings) {
  const auto note_if = [&](bool ComparedProblem::*flag, std::string_view before, std::string_view after) {
    list_problems(
        comparison, Tone::muted, before, after,
        [&](const ComparedProblem& problem) { return std::string(problem.*flag ? "yes" : ""); }, findings, 0);
  };
  note_if(&ComparedProblem::threshold_only, "* marks ",
          " without quartiles, judged by the threshold alone: noise may pass for a change.");
  note_if(&ComparedProblem::lacks_default, "No default kernel is recorded for ",
          ", so there the fastest kernels are compared.");
  const auto is_halved = [](const Side& side) {
    return side.timing && is_half_of_both_gradients(side.outcome->entry, *side.result);
  };
  if (std::any_of(comparison.problems.begin(), comparison.problems.end(),
                  [&](const ComparedProblem& problem) { return is_halved(problem.a) || is_halved(problem.b); })) {
    findings.push_back({Tone::muted, std::string(kHalvedGradients)});
  }
  if (count_ratio != 1) findings.push_back({Tone::muted, "The counts differ between the two; both totals use A's."});
  if (comparison.drift > comparison.options.threshold) {
    findings.push_back({Tone::caution, fmt::format("The machine was not quiet, so a change under about {} is too noisy "
                                                   "to tell. Several runs of each side, in a folder each, narrow that.",
                                                   format_percent(comparison.drift))});
  }
}

}  // namespace

std::string describe_shifts(const Comparison& comparison) {
  std::vector<std::string> counts;
  for (const auto& [change, wording] :
       {std::pair{Change::slower, "slower"}, std::pair{Change::faster, "faster"}, std::pair{Change::same, "the same"},
        std::pair{Change::noisy, "too noisy to tell"}}) {
    counts.push_back(fmt::format("{} {}", comparison.count(change), wording));
  }
  return fmt::format("{}, at a threshold of {:g}%", join(counts, ", "), 100 * comparison.options.threshold);
}

std::string format_change(double ratio) { return (ratio >= 1 ? "+" : "") + format_percent(ratio - 1); }

std::string format_added(double microseconds) {
  return (microseconds >= 0 ? "+" : "-") + format_time(std::abs(microseconds));
}

std::vector<Finding> find_out(const Comparison& comparison) {
  std::vector<Finding> findings;
  report_verdict_changes(comparison, true, findings);
  list_problems(
      comparison, Tone::bad, "The compared kernel worked in A and fails in B on ", ".",
      [](const ComparedProblem& problem) {
        if (problem.change != Change::broken) return std::string();
        return fmt::format("{}: {}", describe_layer(problem.entry()),
                           with_message(standing_of(*problem.b.result), problem.b.result->message));
      },
      findings, 20);
  report_totals(comparison, findings);
  report_doubts(comparison, findings);
  const double count_ratio = common_count_ratio(comparison);
  if (comparison.a != nullptr && comparison.b != nullptr) report_time_outside(comparison, count_ratio, findings);
  report_verdict_changes(comparison, false, findings);
  report_digests(comparison, findings);
  report_pairing(comparison, findings);
  report_caveats(comparison, count_ratio, findings);
  return findings;
}

}  // namespace convrig::report
