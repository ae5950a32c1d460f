#pragma once

#include "cli/options.h"
#include "models/judge/scores.h"
#include "models/session.h"

namespace convrig::cli {

/// The options that `reference` and `target` share.
void declare_sample_options(Options& options, models::SessionOptions& session);
void declare_worker_options(Options& options, models::SessionOptions& session);
/// Throws an Error if one that is required is missing.
void check_session_options(const models::SessionOptions& session);

/// --tolerance, and GraphNet's options of the scores, in every command that scores whole models.
void declare_score_options(Options& options, int& tolerance, models::ScoreOptions& scores);

}  // namespace convrig::cli
