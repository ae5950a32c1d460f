#pragma once

#include <vector>

#include "harness/sweep/device_runners.h"
#include "results/report/bug_report.h"

namespace convrig::shrink {

/// Finds the workload's distinct failures and shrinks each. A problem that has a `recorded` outcome is not run to find
/// them. An interrupt ends it early, with the smallest problems so far.
std::vector<report::BugReport> shrink_all(const Workload& workload, const std::vector<Outcome>& recorded,
                                          const sweep::Request& request, Messages& messages);

}  // namespace convrig::shrink
