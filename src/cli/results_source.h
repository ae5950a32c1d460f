#pragma once

#include <string>
#include <vector>

#include "report/answers/runs.h"

namespace convrig::cli {

/// The runs in stores, in what `run` wrote, in folders of those, and in traces or logs that have times. Keeps what
/// matches every word of `only`. Throws an Error if there is none.
std::vector<report::Run> load_runs(const std::vector<std::string>& paths, const std::vector<std::string>& only,
                                   Messages& messages);

/// The outcomes in those of the sources that are files of results.
std::vector<Outcome> recorded_outcomes(const std::vector<std::string>& sources, Messages& messages);

}  // namespace convrig::cli
