#pragma once

#include "harness/check/device_ops.h"
#include "harness/check/kernel.h"

// Fills in what a back end lacks: convert, run, convert back, and apply the epilogue.
namespace convrig::trial {

/// A problem that gives the same result as the one asked for, once its tensors are converted.
struct Conversion {
  Problem problem;
  std::string label;  ///< What differs, such as "f32 nhwc"; empty if nothing does.
};

/// Ends the label of a conversion that leaves the epilogue to a pass of its own.
inline constexpr std::string_view kUnfused = "unfused";

struct Abilities {
  bool conversions = true;
  bool epilogues = false;
};

/// The conversions in which to offer a lowered problem to a back end, nearest first. Those of one tier compete, and a
/// later tier is only for a back end that has no kernel in the earlier ones.
std::vector<std::vector<Conversion>> tiers_of(const Problem& problem, Abilities abilities);

using Launch = std::function<void(const Operands& operands, void* workspace)>;

/// A kernel for `conversion`, as one for `problem`. The conversions are part of every launch.
check::Kernel adapted(const Problem& problem, const Conversion& conversion, Launch launch, int64_t workspace,
                      check::DeviceOps& ops);

}  // namespace convrig::trial
