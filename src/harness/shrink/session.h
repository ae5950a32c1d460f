#pragma once

#include <vector>

#include "harness/sweep/device_runners.h"
#include "results/report/bug_report.h"

namespace convrig::shrink {

/// The request that runs only the kernel that failed.
sweep::Request request_for(const Result& failed, sweep::Request request);
/// The flags, quoted for a shell, with which `run` or `shrink` makes this request.
std::string as_run_options(const sweep::Request& request);

/// Finds the workload's distinct failures and shrinks each. A problem that has a `recorded` outcome is not run to find
/// them. An interrupt ends it early, with the smallest problems so far.
std::vector<report::BugReport> shrink_all(const Workload& workload, const std::vector<Outcome>& recorded,
                                          const sweep::Request& request, Messages& messages);

}  // namespace convrig::shrink
