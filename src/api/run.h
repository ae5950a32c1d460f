#pragma once

#include "api/sources.h"
#include "api/storage.h"
#include "harness/sweep/supervisor.h"

namespace convrig::api {

struct RunRequest {
  Sources sources;
  sweep::Request trials;
  Storage storage;
};

struct RunCallbacks {
  /// The sources are read. From here on the work ends early, and keeps what it finished, if process::interrupted().
  std::function<void()> ready;
  std::function<void(const Workload&, const sweep::SweepStart&)> begin;
  /// As in sweep::Sweep.
  std::function<void(const Outcome&, bool is_new)> show;
};

void run(RunRequest request, const RunCallbacks& callbacks, Messages& messages);
/// The commands with which outside programs would be started, one a line.
std::string dry_run(RunRequest request, Messages& messages);
slurm::JobId submit_run(RunRequest request, Messages& messages);

}  // namespace convrig::api
