#pragma once

#include "api/run.h"
#include "runtime/plan/plan.h"

namespace convrig::api {

struct TuneRequest {
  Sources sources;  ///< With a program, only its `python`, `selection` and `read.only` count.
  std::optional<std::vector<std::string>> program;
  std::optional<double> duration_s;
  sweep::Request trials;
  bool force = false;
  std::string plan_path;
};

struct TuneCallbacks {
  RunCallbacks sweep;
  /// The kernels have been tried, and are now set against PyTorch's.
  std::function<void()> swept;
};

struct Tuned {
  /// Of the workload's problems, as far as they are finished, with the workload's counts.
  std::vector<plan::Decision> decisions;
  int64_t reused = 0;  ///< How many of them the plan already had.
  int signal = 0;      ///< One that ended the work early.
};

/// Adds to the plan's file after each problem.
Tuned tune(TuneRequest request, const TuneCallbacks& callbacks, Messages& messages);

}  // namespace convrig::api
