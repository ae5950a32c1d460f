#pragma once

#include "cli/options.h"
#include "models/results/model_result.h"

namespace convrig::cli {

/// --tolerance, --scores and GraphNet's options of the scores, in every command that judges whole models.
struct ScoringOptions {
  void declare(Options& options);
  /// Writes the file of --scores, if there is one.
  void write_scores(const std::vector<models::ModelSet>& sets) const;

  std::optional<int> tolerance;
  models::ScoreOptions scores;
  std::string path;
};

}  // namespace convrig::cli
