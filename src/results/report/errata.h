#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/compare/runs.h"

namespace convrig::report {

/// What to ban beside the wrong plans.
struct ErrataOptions {
  bool imprecise = false;
  /// A default that takes more than this many times the best plan's time.
  std::optional<double> slow_factor;
};

/// "1.5" or "1.5x". Throws an Error.
double parse_slow_factor(std::string_view text);

/// The JSON that cudnn-frontend, and so PyTorch, reads from CUDNN_ERRATA_JSON_FILE. Says what it banned, and what that
/// does to the other problems. Without cuDNN's results, it is MIOpen's shell file. Throws an Error if no run used
/// either.
std::string write_errata(const std::vector<Run>& runs, const ErrataOptions& options, Messages& messages);

}  // namespace convrig::report
