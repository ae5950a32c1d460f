#pragma once

#include "cli/options.h"
#include "run/lanes.h"

namespace convrig::cli {

/// Where and how kernels run: the same in every command that runs any. --python comes with the sources.
void declare_run_options(Options& options, run::Request& request);

}  // namespace convrig::cli
