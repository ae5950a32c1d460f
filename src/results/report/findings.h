#pragma once

#include <vector>

#include "results/compare/runs.h"
#include "results/report/view.h"

namespace convrig::report {

/// A problem that has a right, timed kernel. Times are weighted by its count.
struct TimedProblem {
  size_t row = 0;  ///< Its place among the run's outcomes.
  const Entry* entry = nullptr;
  const Result* best = nullptr;
  const Result* tuned = nullptr;       ///< The best but for the native kernels.
  const Result* by_default = nullptr;  ///< As Lineup::baseline gives it.
  double weight = 0;

  double best_us() const { return weight * best->timing->time_us; }
  /// What the default takes beyond the best.
  double default_cost_us() const;
  /// What the best takes beyond the roofline; 0 where that is not known.
  double above_floor_us() const;
  std::optional<double> roofline_share() const;
};

/// Those that take most time come first.
std::vector<TimedProblem> timed_problems(const Run& run);
/// Those of each variant that has any, with its label.
std::vector<std::pair<std::string, std::vector<TimedProblem>>> by_variant(const Run& run,
                                                                          const std::vector<TimedProblem>& problems);
double total_best_us(const std::vector<TimedProblem>& problems);

/// "cudnn's default kernels": those that the problems are held against.
std::string describe_baselines(const std::vector<TimedProblem>& problems);

/// What a run's results come to, with what matters most first.
std::vector<Finding> find_out(const Run& run);

}  // namespace convrig::report
