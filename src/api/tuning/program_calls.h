#pragma once

#include "workloads/capture/journal.h"

namespace convrig::api::tuning {

/// The part of a captured program that one plan can speed up.
struct ProgramCalls {
  Workload workload;  ///< With the biases.
  /// A flag is set if any call had it, so that the kernels are allowed in all. The threads are the most that any had.
  capture::CallSettings settings;
};

/// The calls that `apply` can see, on one kind of device: the one that is asked for if the program uses it, and
/// otherwise the GPU if it uses that. The others are reported.
ProgramCalls tunable_calls(const std::vector<capture::Journal>& journals, bool prefers_cpu, Messages& messages);

}  // namespace convrig::api::tuning
