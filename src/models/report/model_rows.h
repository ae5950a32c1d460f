#pragma once

#include <string>
#include <vector>

#include "models/results/model_result.h"

// Whole models' results for programs to read. Each function returns whole lines.
namespace convrig::report {

std::string model_csv_header();
/// A line of CSV or of JSON.
std::string model_row(const models::ModelResult& result, bool as_csv);
/// A line of JSON for each set and t.
std::string score_rows(const std::vector<models::ModelSet>& sets, const models::ScoreOptions& options);

}  // namespace convrig::report
