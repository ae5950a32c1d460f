#pragma once

#include <string>
#include <vector>

#include "models/results/model_result.h"
#include "results/report/view.h"

namespace convrig::report {

/// The verdicts, what to make of them, and the scores with their curves.
View model_view(const models::ModelSet& set, const models::ScoreOptions& options);

/// "30 models at t = -3: 27 pass (13 of them blind), 1 wrong, 0 failed, 2 not comparable".
std::string count_verdicts(const std::vector<models::ModelResult>& results);
/// A line for each stretch of t over which the scores stay the same.
std::vector<std::string> score_lines(const std::vector<models::Score>& scores);

}  // namespace convrig::report
