#pragma once

#include "harness/check/device_ops.h"
#include "harness/check/kernel.h"

// Fills in what a back end lacks: convert, run, convert back.
namespace convrig::trial {

/// A problem that gives the same result as the one asked for, once its tensors are converted.
struct Form {
  Problem problem;
  std::string label;  ///< What differs, such as "f32 nhwc"; empty if nothing does.
};

/// The forms in which to offer a lowered problem to a back end, nearest first. Those of one tier compete, and a later
/// tier is only for a back end that has no kernel in the earlier ones.
std::vector<std::vector<Form>> tiers_of(const Problem& problem);

using Launch = std::function<void(const Operands& operands, void* workspace)>;

/// A kernel for `form`, as one for `problem`. The conversions are part of every launch.
check::Subject adapted(const Problem& problem, const Form& form, Launch launch, int64_t workspace,
                       check::Executor& executor);

}  // namespace convrig::trial
