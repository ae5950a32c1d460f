#pragma once

#include <optional>
#include <string>

#include "core/operands.h"
#include "harness/check/device_ops.h"

namespace convrig::check {

/// Where a comparison's misses are: how many, what they have in common, and the first few with their coordinates.
std::string diagnose(DeviceOps& ops, const Problem& problem, const Tensor& result, const Comparison& comparison);

/// The factor by which the outputs are off, if there are enough to tell and it explains nearly all of their error.
std::optional<double> common_factor(DeviceOps& ops, const Tensor& result, const Expected& expected);

}  // namespace convrig::check
