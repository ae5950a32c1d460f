#pragma once

#include <functional>

#include "run/lanes.h"

namespace convrig::run {

/// Runs each problem on each of the lane's runners, and hands over its outcome at once. It stops early, having handed
/// over what was finished, if the process is interrupted.
void supervise(const Workload& workload, const Lane& lane, const std::function<void(const Outcome&)>& finished);

}  // namespace convrig::run
