#pragma once

#include <string>
#include <vector>

#include "models/results/model_result.h"

// Results as people read them, for whoever lays them out.
namespace convrig::models {

/// Rows of cells, the headings first. A column that would be empty is left out.
using Cells = std::vector<std::vector<std::string>>;

Cells result_cells(const std::vector<ModelResult>& results);
Cells score_cells(const std::vector<Score>& scores);
/// "30 models at t = -3: 27 pass (13 of them blind), 1 wrong, 0 failed, 2 not comparable".
std::string count_verdicts(const std::vector<ModelResult>& results);

}  // namespace convrig::models
