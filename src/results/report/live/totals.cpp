#include "results/report/live/totals.h"

#include <algorithm>

#include "results/compare/runs.h"
#include "results/report/units.h"

namespace convrig::report {
namespace {

// The worst news about a back end's kernels, or else the verdict of its best.
std::string_view standing_of_backend(const Outcome& outcome, const std::string& backend) {
  const Result* best = outcome.best_of(backend);
  std::string_view standing = best != nullptr ? name(best->verdict) : "declined";
  for (const Result& result : outcome.results) {
    if (result.backend != backend) continue;
    if (result.verdict == Verdict::wrong) return name(Verdict::wrong);
    if (broke_down(result)) standing = "failed";
  }
  return standing;
}

}  // namespace

void name_failures(const Outcome& outcome, Messages& messages) {
  std::vector<std::string> declined;
  bool any_tried = false;
  for (const Result& result : outcome.results) {
    const std::string who = result.backend + (result.kernel.empty() ? "" : " " + result.kernel);
    if (result.status == Status::unsupported) {
      if (declined.empty() || result.kernel.empty()) declined.push_back(fmt::format("{}: {}", who, result.message));
      continue;
    }
    any_tried = true;
    if (result.verdict == Verdict::wrong) {
      messages.wrong(describe(outcome.entry), fmt::format("{}: {}", who, result.message));
    } else if (result.status != Status::ok) {
      messages.left_out(describe(outcome.entry), fmt::format("{}: {}: {}", who, name(result.status), result.message));
    }
  }
  if (!any_tried) messages.left_out(describe(outcome.entry), "no kernel: " + join(declined, "; "));
}

Totals::Totals(const TableLayout& layout) : lineup_(layout.lineup) {
  std::vector<const Entry*> entries;
  entries.reserve(layout.entries.size());
  for (const Entry& entry : layout.entries) entries.push_back(&entry);
  variants_ = Variants(entries);
}

void Totals::add(const Outcome& outcome) {
  for (const Result& result : outcome.results) {
    if (result.status == Status::ok) {
      ++verdicts_[static_cast<size_t>(result.verdict)];
      partly_checked_ += result.coverage.empty() || result.verdict == Verdict::wrong ? 0 : 1;
    } else if (!result.kernel.empty()) {
      ++statuses_[static_cast<size_t>(result.status)];
    }
  }
  for (const std::string& plugin : lineup_.challengers()) {
    if (std::ranges::count(outcome.results, plugin, &Result::backend) > 0)
      ++standings_[plugin][standing_of_backend(outcome, plugin)];
  }
  const Result* best = outcome.best();
  if (best == nullptr) {
    ++untimed_problems_;
    return;
  }
  any_best_partly_checked_ = any_best_partly_checked_ || !best->coverage.empty();
  disturbed_problems_ += best->timing->disturbed ? 1 : 0;
  add_times(outcome, *best, times_[variants_.label_of(outcome.entry.problem)]);
}

void Totals::add_times(const Outcome& outcome, const Result& best, Times& times) const {
  const Entry& entry = outcome.entry;
  const auto count = static_cast<double>(entry.count);
  const double time_us = best.timing->time_us;
  ++times.problems;
  times.calls += count;
  times.best_us += count * time_us;
  times.flops += count * flops(entry.problem);
  if (best.floor_us) times.floor.add(entry, *best.floor_us, time_us);
  if (best.backend == kObservedBackend) return;
  if (const auto& seen = entry.observed; seen && seen->time_us > 0)
    times.observed.add(entry, seen->time_us / (seen->covers_both_gradients ? 2 : 1), time_us);
  for (const std::string& backend : lineup_.backends) {
    if (lineup_.is_plugin(backend) && !lineup_.library().empty()) continue;
    if (const Result* by_default = Lineup{{backend}}.baseline(outcome))
      times.defaults[backend].add(entry, by_default->timing->time_us, time_us);
  }
  times.native.add(outcome);
  times.plugins.add(lineup_, outcome);
}

std::string Totals::kernels_line() const {
  std::vector<std::string> kinds;
  for (const Verdict verdict : {Verdict::exact, Verdict::close, Verdict::passed, Verdict::unchecked, Verdict::wrong}) {
    const int64_t count = verdicts_[static_cast<size_t>(verdict)];
    // "0 wrong" is worth saying, but only where something was checked.
    const bool any_passed = verdicts_[static_cast<size_t>(Verdict::unchecked)] == 0 && !kinds.empty();
    if (count > 0 || (verdict == Verdict::wrong && any_passed))
      kinds.push_back(fmt::format("{} {}", count, name(verdict)));
  }
  for (size_t i = 0; i < statuses_.size(); ++i) {
    if (statuses_[i] > 0) kinds.push_back(fmt::format("{} {}", statuses_[i], kNames<Status>[i]));
  }
  std::string kernels = "Kernels: " + (kinds.empty() ? "none" : join(kinds, ", "));
  if (partly_checked_ > 0)
    kernels += fmt::format("; {} checked in part{}", partly_checked_,
                           any_best_partly_checked_ ? " (*)" : ", none of them a best kernel");
  if (untimed_problems_ > 0)
    kernels += fmt::format("; {} with no time, so not in the total", counted(untimed_problems_, "problem"));
  if (disturbed_problems_ > 0)
    kernels += fmt::format("; {} timed on a busy CPU", counted(disturbed_problems_, "problem"));
  return kernels;
}

void Totals::add_lines_of(const std::string& label, const Times& times, std::vector<std::string>& lines) const {
  const std::string where = in_variant(label);
  lines.push_back(fmt::format("Total{}: {} for {:.0f} call{} of {}, {} TFLOP/s", where, format_time(times.best_us),
                              times.calls, times.calls == 1 ? "" : "s", counted(times.problems, "problem"),
                              three_digits(times.flops / times.best_us / 1e6)));
  if (times.floor.problems > 0) lines.back() += fmt::format(", {:.0f}% of the roofline", 100 * times.floor.gain());
  std::vector<std::string> gains;
  const auto add_gain = [&](const PairedTimes& pair, std::string_view over) {
    if (pair.problems == 0) return;
    gains.push_back(fmt::format("{:.2f}x over {}{}", pair.gain(), over,
                                pair.problems < times.problems ? " on " + counted(pair.problems, "problem") : ""));
  };
  for (const std::string& backend : lineup_.backends) {
    if (times.defaults.contains(backend)) add_gain(times.defaults.at(backend), describe_defaults(backend));
  }
  add_gain(times.observed, "the observed times");
  if (!gains.empty()) lines.push_back(fmt::format("Gain{}: {}", where, join(gains, "; ")));
  if (const auto native = times.native.sentence(where)) lines.push_back(*native);
  std::ranges::move(times.plugins.sentences(lineup_, where), std::back_inserter(lines));
}

std::vector<std::string> Totals::lines() const {
  std::vector<std::string> lines{kernels_line()};
  const auto has_default_in = [&](const std::string& backend) {
    return std::ranges::any_of(times_, [&](const auto& variant) { return variant.second.defaults.contains(backend); });
  };
  if (const auto first = std::ranges::find_if(lineup_.backends, has_default_in); first != lineup_.backends.end()) {
    const auto caveat = lineup_.caveat_on(*first);
    lines.insert(lines.begin(), fmt::format("A gain is the speed-up over {}.{}", describe_defaults(*first),
                                            caveat ? ' ' + *caveat : ""));
  }
  for (const auto& [plugin, standings] : standings_) {
    std::vector<std::string> counts;
    for (const auto& [standing, count] : standings) counts.push_back(fmt::format("{} {}", count, standing));
    lines.push_back(fmt::format("Problems for {}: {}", plugin, join(counts, ", ")));
  }
  for (const std::string& label : variants_.labels()) {
    if (times_.contains(label)) add_lines_of(label, times_.at(label), lines);
  }
  return lines;
}

}  // namespace convrig::report
