#pragma once

#include "harness/check/arena.h"
#include "harness/runners/plugin/worker/build_task.h"

namespace convrig::runners::plugin {

/// What stays the same from one trial to the next.
struct TrialContext {
  devices::Device& device;
  check::Arena& arena;
  const runners::Settings& settings;
  /// Runs a step of a kernel's: any exception from it but a KernelFailure ends the worker, with the kernel as the
  /// suspect.
  std::function<void(const KernelId&, const std::function<void()>&)> attend;
};

/// Checks and times the candidates that were built for a lowered problem, and fills in their results.
/// Throws check::OutOfMemory if the problem does not fit.
void run_trial(const TrialContext& context, int64_t job, const Problem& problem,
               const std::vector<Candidate*>& candidates);

}  // namespace convrig::runners::plugin
