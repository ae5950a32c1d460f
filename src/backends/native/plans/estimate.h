#pragma once

#include "backends/native/plans/tiling.h"

namespace convrig::native {

/// What the choice of tilings depends on. The defaults are an H100's.
struct Gpu {
  int multiprocessors = 132;
  int shared_bytes = kMostSharedBytes;  ///< The most for one block.
};

/// A guess at a kernel's time, in cycles. It only has to put the best tilings among the first few: they are raced.
double estimated_cycles(const Work& work, const Gpu& gpu);

}  // namespace convrig::native
