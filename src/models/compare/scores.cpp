#include "models/compare/scores.h"

#include <cmath>

namespace convrig::models {
namespace {

// For a model that does not pass at t = 1.
bool is_forgiven(LogStatus status, int t, Forgiveness forgiveness) {
  if (status == LogStatus::correct) return t >= 1;
  if (forgiveness == Forgiveness::usual) return t >= 3;
  if (status == LogStatus::shape_mismatch || status == LogStatus::type_mismatch) return t >= 2;
  return (status == LogStatus::runtime_fail && t >= 3) || (status == LogStatus::compile_fail && t >= 4);
}

}  // namespace

std::optional<int> ScoredModel::tightest() const {
  for (int t = kTightestTolerance; t <= kLoosestTolerance; ++t) {
    if (passes_at(t)) return t;
  }
  return std::nullopt;
}

ScoredModel scored_model(std::string path, LogStatus status, std::optional<int> tightest, double speedup) {
  ScoredModel model{.path = std::move(path), .status = status, .speedup = speedup};
  if (tightest) model.close.set() <<= static_cast<size_t>(*tightest - kTightestTolerance);
  return model;
}

std::vector<Score> scores_of(std::span<const ScoredModel> models, const ScoreOptions& options) {
  std::vector<Score> scores;
  const int last = options.forgiveness == Forgiveness::usual ? kLoosestTolerance - 1 : kLoosestTolerance;
  const double failure = std::log(options.failure_score);
  for (int t = kTightestTolerance; t <= last && !models.empty(); ++t) {
    Score score{.t = t};
    for (const ScoredModel& model : models) {
      const double gain = std::log(model.speedup) * (model.speedup < 1 ? options.negative_speedup_penalty + 1 : 1);
      score.passing += model.passes_at(t) ? 1 : 0;
      score.s += model.passes_at(t) ? gain : failure;
      if (model.passes_at(std::min(t, 1))) {
        score.es += gain;
      } else if (!is_forgiven(model.status, t, options.forgiveness)) {
        score.es += failure;
      }
    }
    score.s = std::exp(score.s / static_cast<double>(models.size()));
    score.es = std::exp(score.es / static_cast<double>(models.size()));
    scores.push_back(score);
  }
  return scores;
}

}  // namespace convrig::models
