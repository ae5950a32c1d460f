#pragma once

#include <array>
#include <map>

#include "core/result.h"
#include "results/compare/variants.h"
#include "results/report/live/native_savings.h"
#include "results/report/live/plugin_speeds.h"
#include "results/report/live/printer.h"
#include "support/messages.h"

namespace convrig::report {

/// Names the outcome's wrong kernels, and what it leaves out: a kernel that failed, or a problem with no kernel.
void name_failures(const Outcome& outcome, Messages& messages);

/// Sums over outcomes, each weighted by its count. Each variant of the workload has its own times.
class Totals {
 public:
  explicit Totals(const TableLayout& layout);

  void add(const Outcome& outcome);
  /// The closing lines of a table.
  std::vector<std::string> lines() const;

 private:
  struct Times {
    int64_t problems = 0;
    double calls = 0;
    double best_us = 0;
    double flops = 0;
    PairedTimes floor;
    PairedTimes observed;
    std::map<std::string, PairedTimes> defaults;  ///< By back end.
    NativeSavings native;
    PluginSpeeds plugins;
  };

  void add_times(const Outcome& outcome, const Result& best, Times& times) const;
  std::string kernels_line() const;
  void add_lines_of(const std::string& label, const Times& times, std::vector<std::string>& lines) const;

  Lineup lineup_;
  Variants variants_;
  std::map<std::string, Times> times_;  ///< By the variant's label.
  std::array<int64_t, kNames<Verdict>.size()> verdicts_{};
  std::array<int64_t, kNames<Status>.size()> statuses_{};
  /// For each plug-in beside a library, on how many problems it was exact, wrong and so on.
  std::map<std::string, std::map<std::string_view, int64_t>> standings_;
  int64_t untimed_problems_ = 0;
  int64_t partly_checked_ = 0;
  bool any_best_partly_checked_ = false;
  int64_t disturbed_problems_ = 0;
};

}  // namespace convrig::report
