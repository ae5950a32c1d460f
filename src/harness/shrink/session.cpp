#include "harness/shrink/session.h"

#include <algorithm>
#include <unordered_set>

#include "core/epilogue_filter.h"
#include "harness/runners/python/plugin_file.h"
#include "harness/shrink/shrinking.h"
#include "results/report/live/totals.h"
#include "support/process/interrupt.h"
#include "support/process/shell_words.h"

namespace convrig::shrink {
namespace {

bool is_asked_for(const Result& result, const sweep::Request& request) {
  const auto& backends = request.backends;
  if (!backends.empty() && std::find(backends.begin(), backends.end(), result.backend) == backends.end()) return false;
  return request.settings.kernel == "default" ? result.is_default : is_chosen(request.settings, result.kernel);
}

std::vector<Outcome> outcomes_of(const Workload& workload, const std::vector<Outcome>& recorded,
                                 const sweep::Request& request, Messages& messages) {
  std::unordered_multimap<Problem, const Outcome*, ProblemHash> known;
  for (const Outcome& outcome : recorded) known.emplace(outcome.entry.problem, &outcome);
  std::vector<Outcome> outcomes;
  sweep::DeviceRunners runners;
  for (const Entry& entry : workload) {
    Outcome& outcome = outcomes.emplace_back(Outcome{entry});
    for (auto [one, end] = known.equal_range(entry.problem); one != end; ++one) {
      std::copy_if(one->second->results.begin(), one->second->results.end(), std::back_inserter(outcome.results),
                   [&](const Result& result) { return is_asked_for(result, request); });
    }
    if (known.contains(entry.problem)) continue;
    if (runners.empty()) runners = sweep::open_runners(request, messages);
    for (const auto& runner : runners) {
      for (Result& result : runner->run(entry.problem)) outcome.results.push_back(std::move(result));
    }
  }
  return outcomes;
}

// A solution is built from its problem's file, so that is run too.
std::string source_of_solution(const sweep::Request& request, const Problem& first) {
  const auto file = std::ranges::find(request.kernelbench_problems, first, &Entry::problem);
  if (file == request.kernelbench_problems.end() || request.settings.kernel != runners::python::kSolution) return "";
  return process::shell_line({file->origin, "--from", "kernelbench"}) + ' ';
}

std::optional<report::BugReport> shrink_alone(const Failure& failure, const sweep::Request& request,
                                              Messages& messages) {
  const sweep::Request alone = request_for(failure.result, request);
  const sweep::DeviceRunners runners = sweep::open_runners(alone, messages);
  const auto serves_it = [&](const auto& runner) {
    return std::ranges::count(runner->setups(), failure.result.backend, &Setup::backend) > 0;
  };
  const auto runner = std::ranges::find_if(runners, serves_it);
  if (runner == runners.end()) throw Error("{} cannot run here", failure.result.backend);
  auto bug = shrink_failure(failure, **runner, messages);
  if (!bug) return bug;
  bug->run_options = source_of_solution(alone, failure.problem) + as_run_options(alone);
  report::name_failures({{.problem = bug->smallest}, {bug->result}}, messages);
  return bug;
}

// Any smaller problem may fit, so these are not shrunk.
void name_shortages(const std::vector<Outcome>& outcomes, Messages& messages) {
  for (const auto& [entry, results, number] : outcomes) {
    for (const Result& result : results) {
      if (result.status != Status::out_of_memory) continue;
      messages.left_out(fmt::format("{} {} on {}", result.backend, result.kernel, describe(entry.problem)),
                        "it ran out of memory");
    }
  }
}

// Without --fused their bare convolutions are run instead, and those may well pass.
void warn_of_fused_failures(const Workload& workload, const std::vector<Outcome>& recorded,
                            const sweep::Request& request, Messages& messages) {
  std::unordered_set<Problem, ProblemHash> chosen;
  for (const Entry& entry : workload) chosen.insert(entry.problem);
  const int64_t hidden = std::ranges::count_if(recorded, [&](const Outcome& outcome) {
    return !chosen.contains(outcome.entry.problem) && chosen.contains(bare(outcome.entry.problem)) &&
           std::ranges::any_of(outcome.results, [&](const Result& result) {
             return is_faulty(result) && is_asked_for(result, request);
           });
  });
  if (hidden == 0) return;
  messages.warn(
      fmt::format("the results hold failures on {}, which only --fused shrinks", counted(hidden, "fused problem")));
}

void say_that_nothing_failed(const std::vector<Outcome>& outcomes, bool any_recorded, Messages& messages) {
  int64_t checked = 0;
  for (const Outcome& outcome : outcomes) {
    checked += std::count_if(outcome.results.begin(), outcome.results.end(),
                             [](const Result& result) { return result.verdict != Verdict::unchecked; });
  }
  if (checked == 0)
    return messages.left_out("the search", "no kernel was checked; see --kernel, --backend and --no-verification");
  messages.say(fmt::format("nothing to shrink: {} passed on {}{}", counted(checked, "kernel"),
                           counted(std::ssize(outcomes), "problem"),
                           any_recorded ? "; recorded results were not run again" : ""));
}

}  // namespace

sweep::Request request_for(const Result& failed, sweep::Request request) {
  request.backends = {failed.backend};
  // A back end can fail before it has named a kernel.
  request.settings.kernel = failed.kernel.empty() ? "all" : failed.kernel;
  request.settings.cache = failed.cache;
  return request;
}

std::string as_run_options(const sweep::Request& request) {
  std::vector<std::string> words;
  const auto add_if_given = [&](const char* option, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {option, value});
  };
  add_if_given("--backend", join(request.backends, ","));
  add_if_given("--kernel", request.settings.kernel);
  for (const std::string& plugin : request.plugins) add_if_given("--plugin", plugin);
  add_if_given("--device", request.device);
  add_if_given("--cudnn", request.cudnn_path);
  add_if_given("--python", request.python);
  add_if_given("--profiler-path", request.amd.profiler_path);
  add_if_given("--driver-path", request.amd.driver_path);
  add_if_given("--split-k", request.amd.split_k);
  add_if_given("--cache", request.settings.cache == CacheMode::cold ? "cold" : "");
  add_if_given("--timeout", request.settings.timeout ? fmt::format("{:g}", request.settings.timeout->count()) : "");
  if (request.settings.exhaustive) words.emplace_back("--exhaustive");
  return process::shell_line(words);
}

std::vector<report::BugReport> shrink_all(const Workload& workload, const std::vector<Outcome>& recorded,
                                          const sweep::Request& request, Messages& messages) {
  std::vector<report::BugReport> bugs;
  warn_of_fused_failures(workload, recorded, request, messages);
  try {
    const std::vector<Outcome> outcomes = outcomes_of(workload, recorded, request, messages);
    const std::vector<Failure> failures = distinct_failures(outcomes);
    name_shortages(outcomes, messages);
    if (failures.empty()) say_that_nothing_failed(outcomes, !recorded.empty(), messages);
    for (size_t i = 0; i < failures.size() && process::interrupted() == 0; ++i) {
      const auto& [problem, result] = failures[i];
      try {
        if (auto bug = shrink_alone(failures[i], request, messages)) bugs.push_back(*std::move(bug));
      } catch (const Error& error) {
        // Results may hold back ends that cannot run here, and those must not cost the reports on the others.
        const auto is_its = [&](const Failure& other) { return other.result.backend == failures[i].result.backend; };
        if (bugs.empty() && std::all_of(failures.begin(), failures.end(), is_its)) throw;
        messages.left_out(fmt::format("{} on {}", result.kernel, describe(problem)), error.what());
      }
    }
  } catch (const process::Interrupted&) {
    messages.say("interrupted");
  }
  return bugs;
}

}  // namespace convrig::shrink
