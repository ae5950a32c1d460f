#pragma once

#include <functional>
#include <optional>

#include "models/results/model_result.h"
#include "models/session.h"
#include "results/store/store.h"

namespace convrig::models {

struct TargetOptions {
  SessionOptions session;
  std::string device = RunSettings().device;
  std::string op_lib = RunSettings().op_lib;  ///< Or "origin", for the reference's.
  /// Each of these is the reference's unless it is given.
  std::string compiler;
  std::optional<std::string> config;
  std::optional<int64_t> warmup;
  std::optional<int64_t> trials;

  int tolerance = kDefaultTolerance;
  /// A sample that would pass blindly is not comparable.
  bool refuse_blind = false;
  std::string scripts_dir = "convrig-scripts";
};

/// Runs each sample, holds it to its reference, prints GraphNet's log, and gives each result to `take`. With a store,
/// a result that it holds stands in for a run. Throws an Error if the samples cannot be run as asked.
void check_target(const TargetOptions& options, store::Store* store, Messages& messages,
                  const std::function<void(ModelResult)>& take);

}  // namespace convrig::models
