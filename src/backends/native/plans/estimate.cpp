#include "backends/native/plans/estimate.h"

#include <algorithm>
#include <cmath>

namespace convrig::native {
namespace {

// Cycles of one multiprocessor for each thing that a kernel does. They are a least-squares fit to the logarithms of
// some thousands of tilings' times on Hopper, not properties of the hardware.
struct Costs {
  double instruction, instruction_alone;  // The second is shared among the resident warps.
  double wavefront, multiply, byte, line, round_trip;
  double unhidden;  // The share of the shorter phases that a lone block adds to its longest.
  double second_kernel, partial_byte, code, block;
};
constexpr Costs kInRegisters{0.21, 0.85, 0.57, 0, 0.040, 1.4, 240, 0.60, 1500, 0.16, 1.0, 50};
constexpr Costs kOnTensorCores{0.21, 2.0, 0.85, 3.3, 0.012, 0.73, 1100, 0.96, 2300, 0.054, 0.38, 250};

}  // namespace

// The producers, the tensor cores, the stores and each memory work side by side, so the slowest of them decides.
double pipelined_cycles(const ResourceUse& use, const Gpu& gpu, const PipelineCosts& costs) {
  const double most = divide_up(use.blocks, gpu.multiprocessors);
  const double resident = std::min<double>(most, use.resident(gpu.shared_bytes));
  const double consumers = resident * (use.threads / 128.0 - use.producers);
  const double multiplying =
      most * use.multiplies * (use.wgmma ? costs.wgmma : costs.mma) * (1 + costs.lone_consumer / consumers);
  const double moving = most * (use.bytes * costs.byte + use.lines * costs.line);
  const double feeding =
      most * (use.copies * costs.copy + use.gather_loads * costs.gather_load +
              use.gathered_bytes * costs.gathered_byte + use.gather_batches * costs.gather_batch / resident);
  const double storing =
      std::ceil(most / resident) * (use.instructions * costs.instruction + use.round_trips * costs.round_trip);
  double cubes = 0;
  for (const double cycles : {multiplying, moving, feeding, storing, most * use.wavefronts * costs.wavefront,
                              use.device_bytes * costs.device_byte / gpu.multiprocessors}) {
    cubes += cycles * cycles * cycles;
  }
  const double packing = use.packing_blocks > 0 ? costs.packing + static_cast<double>(use.packed_bytes) *
                                                                      costs.packed_byte / gpu.multiprocessors
                                                : 0;
  const double summing =
      use.splits > 1 ? costs.summing + 4.0 * use.splits * use.partial_sums * costs.partial_byte / gpu.multiprocessors
                     : 0;
  return costs.launch + packing + std::cbrt(cubes) + costs.unhidden * storing / resident + summing;
}

double estimated_cycles(const ResourceUse& use, const Gpu& gpu) {
  if (use.producers > 0) return pipelined_cycles(use, gpu);
  const Costs& costs = use.multiplies > 0 ? kOnTensorCores : kInRegisters;
  const double most = divide_up(use.blocks, gpu.multiprocessors);
  // The busiest multiprocessor decides, but gains from those that are done.
  const double blocks = std::max(0.72 * most + 0.28 * use.blocks / gpu.multiprocessors, 1.0);
  const double resident = std::min<double>(most, use.resident(gpu.shared_bytes));
  const double issue = use.instructions * (costs.instruction + costs.instruction_alone * 32 / (resident * use.threads));

  const double computing =
      blocks * std::hypot(issue, use.wavefronts * costs.wavefront, use.multiplies * costs.multiply);
  const double moving = blocks * std::hypot(use.bytes * costs.byte, use.lines * costs.line);
  const double waiting = std::ceil(most / resident) * use.round_trips * costs.round_trip;
  const double longest = std::max({computing, moving, waiting});
  const double beside = (computing + moving + waiting - longest) * costs.unhidden / std::cbrt(resident * resident);
  const double partial_bytes = 4.0 * use.splits * use.partial_sums / gpu.multiprocessors;
  const double summing = use.splits > 1 ? costs.second_kernel + partial_bytes * costs.partial_byte : 0;
  constexpr double kLaunch = 1300;
  return kLaunch + longest + beside + summing + use.code * costs.code + blocks * costs.block;
}

}  // namespace convrig::native
