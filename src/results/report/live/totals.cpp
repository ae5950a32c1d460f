#include "results/report/live/totals.h"

#include <algorithm>

#include "results/report/units.h"

namespace convrig::report {

std::optional<double> default_time_us(const Outcome& outcome) {
  for (const Result& result : outcome.results) {
    if (result.is_library_default()) return result.may_be_best() ? std::optional(result.timing->time_us) : std::nullopt;
  }
  return std::nullopt;
}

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

void Totals::add(const Outcome& outcome) {
  for (const Result& result : outcome.results) {
    if (result.status == Status::ok) {
      ++verdicts_[static_cast<size_t>(result.verdict)];
      partly_checked_ += result.coverage.empty() || result.verdict == Verdict::wrong ? 0 : 1;
    } else if (!result.kernel.empty()) {
      ++statuses_[static_cast<size_t>(result.status)];
    }
  }
  const Result* best = outcome.best();
  ++(best != nullptr ? problems_ : untimed_problems_);
  if (best == nullptr) return;
  const auto count = static_cast<double>(outcome.entry.count);
  const double time_us = count * best->timing->time_us;
  disturbed_problems_ += best->timing->disturbed ? 1 : 0;
  calls_ += count;
  best_us_ += time_us;
  flops_ += count * flops(outcome.entry.problem);
  if (const auto default_us = default_time_us(outcome)) {
    default_us_ += count * *default_us;
    best_beside_default_us_ += time_us;
  }
  native_.add(outcome);
  if (best->floor_us) {
    floor_us_ += count * *best->floor_us;
    best_beside_floor_us_ += time_us;
  }
}

std::vector<std::string> Totals::lines() const {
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
  if (partly_checked_ > 0) kernels += fmt::format("; {} checked in part (*)", partly_checked_);
  if (untimed_problems_ > 0)
    kernels += fmt::format("; {} with no time, so not in the total", counted(untimed_problems_, "problem"));
  if (disturbed_problems_ > 0)
    kernels += fmt::format("; {} timed on a busy CPU", counted(disturbed_problems_, "problem"));
  if (problems_ == 0) return {kernels};

  std::string total =
      fmt::format("Total: {} for {:.0f} call{} of {}, {} TFLOP/s", format_time(best_us_), calls_,
                  calls_ == 1 ? "" : "s", counted(problems_, "problem"), three_digits(flops_ / best_us_ / 1e6));
  if (best_beside_floor_us_ > 0)
    total += fmt::format(", {:.0f}% of the roofline", 100 * floor_us_ / best_beside_floor_us_);
  if (best_beside_default_us_ > 0)
    total += fmt::format(", {:.2f}x over the defaults", default_us_ / best_beside_default_us_);
  const auto native = native_.sentence();
  return native ? std::vector{kernels, total, *native} : std::vector{kernels, total};
}

}  // namespace convrig::report
