#pragma once

#include <string>
#include <vector>

#include "models/report/model_report.h"
#include "results/compare/runs.h"

namespace convrig::api {

/// The runs in stores, in what `run` wrote, in folders of those, and in traces or logs that have times. Keeps what
/// matches every word of `only`. Whole models' results go to `models`, if it is given. Throws an Error if there is
/// nothing.
std::vector<report::Run> load_runs(const std::vector<std::string>& paths, const std::vector<std::string>& only,
                                   Messages& messages, report::ModelCollector* models = nullptr,
                                   report::RunUse use = report::RunUse::reporting);

/// The outcomes in those of the sources that are files of results.
std::vector<Outcome> recorded_outcomes(const std::vector<std::string>& sources, Messages& messages);

}  // namespace convrig::api
