#pragma once

#include <variant>

#include "backends/native/plans/tiling.h"

namespace convrig::native {

/// What the choice of tilings depends on. The defaults are an H100's.
struct Gpu {
  int multiprocessors = 132;
  int shared_bytes = kMostSharedBytes;  ///< The most for one block.
  bool has_wgmma = true;
};

/// Cycles of one multiprocessor for each thing that a kernel does, where all warps of a block take the same steps.
struct BlockCosts {
  double launch, instruction, instruction_alone;  ///< The last is shared among the resident warps.
  double wavefront, multiply, byte, line, cached_line, device_byte, round_trip;
  double unhidden;  ///< The share of the shorter phases that a lone block adds to its longest.
  double summing, partial_byte, code, block;
};

/// The same, where some warps fill a pipeline for the others.
struct PipelineCosts {
  double launch, packing, packed_byte, summing, partial_byte, wgmma, mma, lone_consumer, wavefront, byte, line;
  double cached_line, device_byte, copy, gather_batch, gather_load, gathered_byte, instruction, round_trip, unhidden;
};

using Costs = std::variant<BlockCosts, PipelineCosts>;

/// A guess at a kernel's time, in cycles. It only has to put the best tilings among the first few: they are raced.
double estimated_cycles(const ResourceUse& use, const Gpu& gpu, const Costs& costs);

}  // namespace convrig::native
