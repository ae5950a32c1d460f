#include "harness/shrink/shrinking.h"

#include <algorithm>
#include <map>

#include "harness/shrink/search.h"
#include "results/compare/runs.h"
#include "support/process/interrupt.h"

namespace convrig::shrink {
namespace {

// A race between threads does not show on every run.
constexpr int kTriesToReproduce = 3;
constexpr int kRepeats = 3;

// The kernel's result on the problem, if `aspect` of it is as in `like`.
template <typename Aspect>
std::optional<Result> failure_on(const Problem& problem, const Result& like, Aspect aspect, runners::Runner& runner) {
  for (Result& result : runner.run(problem)) {
    const bool same_kernel = result.backend == like.backend && result.kernel == like.kernel;
    if (same_kernel && aspect(result) == aspect(like)) return std::move(result);
  }
  return std::nullopt;
}

}  // namespace

std::string kind_of_failure(const Result& result) {
  if (!is_faulty(result)) return "";
  // What follows the first colon or comma is the particular case, and so is any number.
  std::string kind = result.message.substr(0, result.message.find_first_of(":,;"));
  std::erase_if(kind, is_digit);
  return fmt::format("{}: {}", report::standing_of(result), kind);
}

std::vector<Failure> distinct_failures(const std::vector<Outcome>& outcomes) {
  std::vector<Failure> failures;
  std::map<std::string, size_t> positions;
  for (const auto& [entry, results, number] : outcomes) {
    for (const Result& result : results) {
      const std::string kind = kind_of_failure(result);
      if (kind.empty()) continue;
      const std::string key = fmt::format("{}\n{}\n{}\n{}\n{}", result.backend, result.kernel, name(entry.problem.dir),
                                          name(entry.problem.dtype), kind);
      const auto [position, is_new] = positions.try_emplace(key, failures.size());
      if (is_new) failures.push_back({entry.problem, result});
      Failure& kept = failures[position->second];
      if (total_elements(entry.problem) < total_elements(kept.problem)) kept = {entry.problem, result};
    }
  }
  return failures;
}

namespace {

std::string why_not_again(const Failure& failure, runners::Runner& runner) {
  const Result& was = failure.result;
  for (const Result& now : runner.run(failure.problem)) {
    if (now.backend != was.backend || now.kernel != was.kernel || now.status == Status::unsupported) continue;
    return fmt::format("it was {}, but not in {} runs of it alone, with {} on {}: there it is {}",
                       report::standing_of(was), kTriesToReproduce, now.library, now.device, report::standing_of(now));
  }
  return fmt::format("that kernel is not offered here; it was {} with {} on {}", report::standing_of(was), was.library,
                     was.device);
}

}  // namespace

std::optional<report::BugReport> shrink_failure(const Failure& failure, runners::Runner& runner, Messages& messages) {
  const std::string subject = fmt::format("{} on {}", failure.result.kernel, describe(failure.problem));
  std::optional<report::BugReport> bug;
  try {
    for (int tries = 0; !bug && tries < kTriesToReproduce; ++tries) {
      // A recorded message may be another version's, so the kind of failure is taken from this run.
      if (const auto result = failure_on(failure.problem, failure.result, report::standing_of, runner)) {
        bug = {.first = failure.problem, .first_result = *result, .smallest = failure.problem, .result = *result};
      }
    }
    if (!bug) {
      messages.left_out(subject, why_not_again(failure, runner));
      return std::nullopt;
    }
    for (const Setup& setup : runner.setups()) {
      if (setup.backend == failure.result.backend) bug->details = setup.details;
    }
    messages.say(fmt::format("shrinking {}: {}", subject, counted(total_elements(failure.problem), "element")));
    minimise(failure.problem, [&](const Problem& candidate) {
      const auto result = failure_on(candidate, bug->first_result, kind_of_failure, runner);
      ++bug->trials;
      if (!result) return false;
      bug->smallest = candidate;
      bug->result = *result;
      messages.say(fmt::format("  {}: {}", describe(candidate), counted(total_elements(candidate), "element")));
      return true;
    });
    bug->finished = true;
    // Each repeat of a hang would cost a whole timeout.
    for (; bug->repeats < kRepeats && failure.result.status != Status::timeout; ++bug->repeats) {
      if (failure_on(bug->smallest, bug->first_result, kind_of_failure, runner)) ++bug->repeats_failed;
    }
  } catch (const process::Interrupted&) {
    return bug;
  }
  return bug;
}

}  // namespace convrig::shrink
