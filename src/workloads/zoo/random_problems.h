#pragma once

#include <cstdint>

#include "core/workload.h"

namespace convrig::zoo {

inline constexpr int64_t kMostRandomProblems = 1'000'000;

/// This many distinct, valid problems of the kinds on which kernels go wrong, each small enough to check in a moment.
/// They depend on the seed alone, on any machine, and a larger count only adds to the end. Throws an Error past
/// kMostRandomProblems. With `fused`, the same convolutions get epilogues where they can have one.
Workload random_problems(int64_t count, uint64_t seed, bool fused = false);

}  // namespace convrig::zoo
