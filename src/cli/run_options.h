#pragma once

#include "cli/options.h"
#include "harness/sweep/device_runners.h"

namespace convrig::cli {

/// Where and how kernels run: the same in every command that runs any. --python comes with the sources.
void declare_run_options(Options& options, sweep::Request& request);
/// Those of them that still apply where the back ends are fixed.
void declare_trial_options(Options& options, sweep::Request& request);

}  // namespace convrig::cli
