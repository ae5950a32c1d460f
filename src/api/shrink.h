#pragma once

#include "api/sources.h"
#include "harness/sweep/device_runners.h"
#include "results/report/bug_report.h"

namespace convrig::api {

struct ShrinkRequest {
  Sources sources;
  sweep::Request trials;
};

/// `ready` is as in RunCallbacks.
std::vector<report::BugReport> shrink(ShrinkRequest request, const std::function<void()>& ready, Messages& messages);

}  // namespace convrig::api
