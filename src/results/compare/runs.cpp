#include "results/compare/runs.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory_resource>
#include <utility>

namespace convrig::report {
namespace {

std::string describe_origin(const Result& result) {
  return fmt::format("{} ({}) on {}, {} cache", result.backend, result.library, result.device, name(result.cache));
}

// A back end's or cache mode's whole name is not looked for in the rest, so "onednn" never picks a library by accident.
bool comes_from(const Result& result, std::string_view word) {
  return equal_ignoring_case(result.backend, word) || equal_ignoring_case(name(result.cache), word) ||
         contains(to_lower(result.device), to_lower(word)) || contains(to_lower(result.library), to_lower(word));
}

// Noise only ever adds time, so the fastest of a kernel's full measurements is the truest. But one failure is a fault.
auto rank_among_repeats(const Result& result) {
  const Timing timing = result.timing.value_or(Timing{.time_us = HUGE_VAL, .raced_out = true});
  return std::tuple(result.verdict != Verdict::wrong, !broke_down(result), result.verdict == Verdict::unchecked,
                    timing.raced_out, timing.time_us);
}

// Leaves one result for each kernel, and marks the best. Returns whether any was repeated.
bool settle_repeats(std::vector<Result>& results) {
  std::pmr::monotonic_buffer_resource nodes;
  std::pmr::map<std::tuple<std::string_view, std::string_view, std::string_view>, Result*> firsts(&nodes);
  std::vector<std::pair<Result*, Result*>> repeats;
  for (Result& result : results) {
    const auto [first, is_new] = firsts.try_emplace({result.kernel, result.backend, result.ran_as}, &result);
    if (!is_new) repeats.emplace_back(first->second, &result);
  }
  for (const auto& [first, repeat] : repeats) {
    if (rank_among_repeats(*repeat) < rank_among_repeats(*first)) *first = *repeat;
    repeat->backend.clear();
  }
  if (!repeats.empty()) std::erase_if(results, [](const Result& result) { return result.backend.empty(); });
  mark_best(results);
  return !repeats.empty();
}

}  // namespace

const std::vector<Result>& Run::all_results(const Outcome& outcome, std::vector<Result>& room) const {
  if (packed.empty()) return outcome.results;
  packed[static_cast<size_t>(&outcome - outcomes.data())].unpack(room);
  mark_best(room);  // They were packed before the best was known.
  return room;
}

Lineup Run::lineup() const {
  Lineup lineup{.plugins = plugins};
  for (const Setup& setup : setups) lineup.backends.push_back(setup.backend);
  return lineup;
}

Variants Run::variants() const {
  std::vector<const Entry*> entries;
  entries.reserve(outcomes.size());
  for (const Outcome& outcome : outcomes) entries.push_back(&outcome.entry);
  return Variants(entries);
}

std::string describe(const Run& run) {
  if (run.is_observed()) return "times observed in " + run.source;
  std::vector<std::string> backends;
  backends.reserve(run.setups.size());
  for (const Setup& setup : run.setups) {
    backends.push_back(setup.library.empty() ? setup.backend : fmt::format("{} ({})", setup.backend, setup.library));
  }
  return fmt::format("{} on {}, {} cache", join(backends, " and "), run.device, name(run.cache));
}

size_t RunCollector::run_for(const Result& result) {
  std::optional<size_t> without_backend;
  for (size_t i = 0; i < runs_.size(); ++i) {
    const Run& run = runs_[i];
    if (run.device != result.device || run.cache != result.cache) continue;
    const auto setup = std::find_if(run.setups.begin(), run.setups.end(),
                                    [&](const Setup& other) { return other.backend == result.backend; });
    if (setup != run.setups.end() && setup->library == result.library) return i;
    if (setup == run.setups.end() && !without_backend && use_ == RunUse::reporting) without_backend = i;
  }
  if (!without_backend) {
    without_backend = runs_.size();
    runs_.push_back({.source = source_, .device = result.device, .cache = result.cache});
    positions_.emplace_back();
  }
  runs_[*without_backend].setups.push_back({result.backend, result.device, result.library});
  return *without_backend;
}

int64_t RunCollector::number_of(const Problem& problem, int64_t given) {
  constexpr int64_t kLargestGiven = int64_t{1} << 52;  // Which leaves room to count on from it.
  int64_t& number = numbers_[problem];
  if (number != 0) return number;
  number = given > 0 && given < kLargestGiven && !taken_numbers_.contains(given) ? given : *taken_numbers_.rbegin() + 1;
  taken_numbers_.insert(number);
  return number;
}

void RunCollector::add(const Entry& entry, const Result& result, int64_t number) {
  if (!std::all_of(only_.begin(), only_.end(), [&](const std::string& word) { return comes_from(result, word); })) {
    passed_over_.insert(describe_origin(result));
    return;
  }
  const size_t run = run_for(result);
  std::vector<Outcome>& outcomes = runs_[run].outcomes;
  std::vector<PackedResults>& packed = runs_[run].packed;
  // A problem's rows mostly follow one another.
  if (!outcomes.empty() && outcomes.back().entry.problem == entry.problem) return packed.back().add(result);
  const auto [position, is_new] = positions_[run].try_emplace(entry.problem, outcomes.size());
  if (is_new) {
    if (!packed.empty()) packed.back().shrink();
    outcomes.push_back({.entry = entry, .number = number_of(entry.problem, number)});
    packed.emplace_back();
  }
  packed[position->second].add(result);
}

void RunCollector::fill_outcomes(Run& run) {
  std::vector<Result> results;
  for (size_t i = 0; i < run.outcomes.size(); ++i) {
    PackedResults& packed = run.packed[i];
    packed.unpack(results);
    const bool had_repeats = settle_repeats(results);
    if (had_repeats)
      messages_.warn(
          fmt::format("{} holds repeated runs; each kernel's fastest stands, unless it ever failed", source_));
    if (had_repeats || use_ == RunUse::reporting) packed = {};
    std::vector<Result>& kept = run.outcomes[i].results;
    if (use_ == RunUse::reporting) {
      kept = std::exchange(results, {});
    } else {
      for (const Result& result : results) {
        if (had_repeats) packed.add(result);
        if (kept.empty() || result.is_default || result.is_best) kept.push_back(result);
      }
    }
    packed.shrink();
    for (Result& result : kept) {
      result.device = run.device;
      result.library = std::ranges::find(run.setups, result.backend, &Setup::backend)->library;
    }
  }
  if (use_ == RunUse::reporting) run.packed.clear();
}

void RunCollector::doubt(const std::string& sentence, bool is_unfinished) {
  messages_.warn(sentence);
  doubts_.push_back(sentence);
  is_unfinished_ = is_unfinished_ || is_unfinished;
}

std::vector<Run> RunCollector::take() {
  if (runs_.empty() && passed_over_.empty()) throw Error("{} holds no results of kernels", source_);
  if (runs_.empty()) {
    throw Error("nothing in {} matches {}; it holds {}", source_, in_quotes(join(only_, " and ")),
                join(passed_over_, "; "));
  }
  for (Run& run : runs_) {
    fill_outcomes(run);
    run.doubts = doubts_;
    run.is_unfinished = is_unfinished_;
  }
  return std::move(runs_);
}

Run observed_run(const std::string& source, const Workload& workload, std::optional<double> other_time_us) {
  Run run{.source = source, .setups = {{.backend = std::string(kObservedBackend)}}, .other_time_us = other_time_us};
  bool any_time = false;
  for (const Entry& entry : workload) {
    Result result = run.setups[0].blank_result(run.cache);
    result.is_default = true;
    if (entry.observed && entry.observed->time_us > 0) {
      result.kernel = entry.observed->kernel;
      result.timing = {.time_us = entry.observed->time_us / (entry.observed->covers_both_gradients ? 2 : 1)};
      result.is_best = any_time = true;
    }
    run.outcomes.push_back({entry, {result}});
  }
  if (!any_time) throw Error("{} holds problems but no times; 'convrig run' measures them", source);
  return run;
}

bool is_half_of_both_gradients(const Entry& entry, const Result& result) {
  return result.backend == kObservedBackend && entry.observed && entry.observed->covers_both_gradients;
}

std::string describe_layer(const Entry& entry) {
  return entry.name.empty() ? describe(entry.problem) : fmt::format("{} ({})", entry.name, describe(entry.problem));
}

Problem without_dtype_and_layout(Problem problem) {
  problem.dtype = Dtype::f32;
  problem.set_layouts(Layout::nchw);
  return problem;
}

std::string describe_variant(const Problem& problem) {
  return fmt::format("{} {}", name(problem.dtype), describe_layouts(problem));
}

int64_t count_wrong(const Outcome& outcome) {
  return std::count_if(outcome.results.begin(), outcome.results.end(),
                       [](const Result& result) { return result.verdict == Verdict::wrong; });
}

std::string_view standing_of(const Result& result) {
  return result.status == Status::ok || result.verdict == Verdict::wrong ? name(result.verdict) : name(result.status);
}

}  // namespace convrig::report
