#pragma once

#include <bitset>
#include <span>
#include <string>
#include <vector>

#include "models/compare/tolerance.h"
#include "support/names.h"

namespace convrig::models {

/// How GraphNet's analysis classes a run. `correct` says only that its outputs could be compared.
enum class LogStatus { correct, eager_fail, compile_fail, shape_mismatch, type_mismatch, runtime_fail };
/// From which t on each kind of failure is forgiven.
enum class Forgiveness { usual, mismatch_extended };

/// All that the scores need of one model.
struct ScoredModel {
  std::string path;
  LogStatus status = LogStatus::eager_fail;
  std::bitset<kToleranceCount> close;  ///< From the tightest t.
  double speedup = 1;

  bool passes_at(int t) const { return status == LogStatus::correct && close[t - kTightestTolerance]; }
  /// The first t at which it passes.
  std::optional<int> tightest() const;
};

/// A model that is close from `tightest` on.
ScoredModel scored_model(std::string path, LogStatus status, std::optional<int> tightest, double speedup);

struct ScoreOptions {
  double negative_speedup_penalty = 0;  ///< GraphNet's p.
  double failure_score = 0.1;           ///< Its b.
  Forgiveness forgiveness = Forgiveness::usual;
};

struct Score {
  int t = 0;
  int64_t passing = 0;
  double s = 0;
  double es = 0;
};

/// S(t) and ES(t) at each t that GraphNet gives. Empty if there is no model.
std::vector<Score> scores_of(std::span<const ScoredModel> models, const ScoreOptions& options);

}  // namespace convrig::models

template <>
inline constexpr auto convrig::kNames<convrig::models::LogStatus> = std::to_array<std::string_view>(
    {"correct", "eager_fail", "compile_fail", "shape_mismatch", "type_mismatch", "runtime_fail"});
template <>
inline constexpr auto convrig::kNames<convrig::models::Forgiveness> =
    std::to_array<std::string_view>({"default", "mismatch_extended"});
