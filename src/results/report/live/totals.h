#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/result.h"
#include "results/report/live/native_savings.h"
#include "support/messages.h"

namespace convrig::report {

/// The time of the library's default kernel, if it passed: the first back end's that has one.
std::optional<double> default_time_us(const Outcome& outcome);

/// Names the outcome's wrong kernels, and what it leaves out: a kernel that failed, or a problem with no kernel.
void name_failures(const Outcome& outcome, Messages& messages);

/// Sums over outcomes, each weighted by its count.
class Totals {
 public:
  void add(const Outcome& outcome);
  /// The closing lines of a table.
  std::vector<std::string> lines() const;

 private:
  int64_t problems_ = 0;
  int64_t untimed_problems_ = 0;
  double calls_ = 0;
  double best_us_ = 0;
  double flops_ = 0;
  // Each pair covers just the problems that have both.
  double default_us_ = 0;
  double best_beside_default_us_ = 0;
  double floor_us_ = 0;
  double best_beside_floor_us_ = 0;
  NativeSavings native_;
  std::array<int64_t, kNames<Verdict>.size()> verdicts_{};
  std::array<int64_t, kNames<Status>.size()> statuses_{};
  int64_t partly_checked_ = 0;
  int64_t disturbed_problems_ = 0;
};

}  // namespace convrig::report
