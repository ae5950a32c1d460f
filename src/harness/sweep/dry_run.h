#pragma once

#include "harness/sweep/device_runners.h"

namespace convrig::sweep {

/// The commands with which AMD's programs would be started, one a line. Throws an Error for any other back end.
std::string dry_run(const Workload& workload, Request request, Messages& messages);

}  // namespace convrig::sweep
