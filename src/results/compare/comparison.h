#pragma once

#include <optional>
#include <vector>

#include "results/compare/runs.h"
#include "results/compare/significance.h"

namespace convrig::report {

/// Which kernel stands for a problem: the library's own choice, which is what users get, or the fastest.
enum class CompareBy { default_kernel, best };

/// `broken` had a right kernel in A and has none in B; `fixed` is the reverse; `untimed` has none on either side.
enum class Change { broken, slower, faster, fixed, noisy, same, untimed, only_a, only_b };

struct CompareOptions {
  CompareBy by = CompareBy::default_kernel;
  double threshold = kDefaultThreshold;
};

/// One side of a problem.
struct Side {
  const Outcome* outcome = nullptr;  ///< Null if the problem is on the other side only.
  const Result* result = nullptr;    ///< The kernel that stands for it.
  /// That kernel's, unless it failed. The mean of both gradients' where either side knows only their sum.
  std::optional<Timing> timing;
};

struct ComparedProblem {
  Side a;
  Side b;
  Change change = Change::same;
  double drift = 0;             ///< The fraction by which its time could move for no reason.
  bool threshold_only = false;  ///< A side has no quartiles.
  bool lacks_default = false;   ///< A side names no default kernel, so the fastest of each were compared.

  const Entry& entry() const { return (a.outcome != nullptr ? a : b).outcome->entry; }
  /// How often it counts in the totals. It is the same for both sides, so that only times move them.
  double weight() const { return static_cast<double>(entry().count); }
  bool is_paired() const { return a.outcome != nullptr && b.outcome != nullptr; }
  /// B's time over A's.
  std::optional<double> ratio() const;
  /// The weighted time that B adds; 0 without both times.
  double added_us() const;
  bool kernel_changed() const;
  /// Whether the two kernels' outputs on integers were equal, where both have a digest.
  std::optional<bool> digests_agree() const;
};

/// A kernel, compared or not, whose verdict or status in B is not what it was in A.
struct VerdictChange {
  const Entry* entry = nullptr;
  std::string kernel;
  std::string_view in_a;  ///< Its verdict or status; empty for a failing kernel that A did not have.
  std::string_view in_b;
  std::string message;  ///< B's.

  bool is_new_wrong() const { return in_b == name(Verdict::wrong); }
};

/// It points into the runs, which must outlive it.
struct Comparison {
  const Run* a = nullptr;  ///< Null, like `b`, for a back end that the other file lacks.
  const Run* b = nullptr;
  CompareOptions options;
  double drift = 0;  ///< The problems' usual one.
  std::vector<ComparedProblem> problems;
  std::vector<VerdictChange> verdict_changes;
  Variants variants;  ///< A's.

  int64_t count(Change change) const;
  int64_t new_wrong_count() const;
  /// For each of A's variants, its label and the weighted times of A and of B, over the problems that both sides timed.
  std::vector<std::pair<std::string, PairedTimes>> totals() const;
  bool has_times() const;
  bool is_mostly_noise() const {
    return count(Change::noisy) > count(Change::same) + count(Change::faster) + count(Change::slower);
  }
  bool has_regression() const { return count(Change::slower) + count(Change::broken) + new_wrong_count() > 0; }
};

/// Each run must have one back end. Throws an Error if one is warm and the other cold.
Comparison compare_runs(const Run* a, const Run* b, const CompareOptions& options);

/// Pairs two files' runs, of one back end each, and compares each pair. Throws an Error if it is not clear which belong
/// together, or if no problem is on both sides.
std::vector<Comparison> compare_files(const std::vector<Run>& a, const std::vector<Run>& b,
                                      const CompareOptions& options, Messages& messages);

/// "5", "5%" or "2.5%" as a fraction. Throws an Error.
double parse_threshold(std::string_view text);

}  // namespace convrig::report

template <>
inline constexpr auto convrig::kNames<convrig::report::CompareBy> = std::to_array<std::string_view>({"default",
                                                                                                     "best"});
template <>
inline constexpr auto convrig::kNames<convrig::report::Change> = std::to_array<std::string_view>(
    {"broken", "slower", "faster", "fixed", "noisy", "same", "untimed", "only_a", "only_b"});
