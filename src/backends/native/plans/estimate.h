#pragma once

#include "backends/native/plans/tiling.h"

namespace convrig::native {

/// What the choice of tilings depends on. The defaults are an H100's.
struct Gpu {
  int multiprocessors = 132;
  int shared_bytes = kMostSharedBytes;  ///< The most for one block.
  bool has_wgmma = true;
};

/// Cycles of one multiprocessor for each thing that a pipelined kernel does. They are not properties of the hardware:
/// bench/native_costs.cpp fits them to measured times.
struct PipelineCosts {
  double launch = 1100, packing = 4560, packed_byte = 0.0458, summing = 5220, partial_byte = 0.0971;
  double wgmma = 0.728, mma = 1.25, lone_consumer = 0.944, wavefront = 1.04, byte = 0.0105, line = 2.2,
         device_byte = 0.0996;
  double copy = 26.1, gather_batch = 1530, gather_load = 0.37, gathered_byte = 0.0433;
  double instruction = 0.286, round_trip = 453, unhidden = 0.45;
};

double pipelined_cycles(const ResourceUse& use, const Gpu& gpu, const PipelineCosts& costs = {});

/// A guess at a kernel's time, in cycles. It only has to put the best tilings among the first few: they are raced.
double estimated_cycles(const ResourceUse& use, const Gpu& gpu);

}  // namespace convrig::native
