#include "backends/native/plans/estimate.h"

#include <algorithm>
#include <cmath>

namespace convrig::native {
namespace {

// The L1 cache is what the resident blocks leave of a multiprocessor's memory, and it limits the loads under way. This
// is 1 for the smallest cache.
double cache_shortage(const ResourceUse& use, const Gpu& gpu, double resident) {
  constexpr int kLeast = 28;
  const int most = gpu.shared_bytes / 1024 + 1;
  for (const int kibibytes : {16, 32, 64, 100, 132, 164, 196}) {
    if (kibibytes < most && resident * (use.shared_bytes + 1024) <= kibibytes << 10)
      return 1.0 * kLeast / (kLeast + most - kibibytes);
  }
  return 1;
}

// The producers, the tensor cores, the stores and each memory work side by side, so the slowest of them decides.
double cycles_of(const ResourceUse& use, const Gpu& gpu, const PipelineCosts& costs) {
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
                              use.device_bytes * costs.device_byte / gpu.multiprocessors,
                              most * use.cached_lines * costs.cached_line * cache_shortage(use, gpu, resident)}) {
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

double cycles_of(const ResourceUse& use, const Gpu& gpu, const BlockCosts& costs) {
  const double most = divide_up(use.blocks, gpu.multiprocessors);
  // The busiest multiprocessor decides, but gains from those that are done.
  const double blocks = std::max(0.72 * most + 0.28 * use.blocks / gpu.multiprocessors, 1.0);
  const double resident = std::min<double>(most, use.resident(gpu.shared_bytes));
  const double issue = use.instructions * (costs.instruction + costs.instruction_alone * 32 / (resident * use.threads));

  const double computing =
      blocks * std::hypot(issue, use.wavefronts * costs.wavefront, use.multiplies * costs.multiply);
  const double cached = use.cached_lines * costs.cached_line * cache_shortage(use, gpu, resident);
  const double moving = std::hypot(blocks * std::hypot(use.bytes * costs.byte, use.lines * costs.line, cached),
                                   use.device_bytes * costs.device_byte / gpu.multiprocessors);
  const double waiting = std::ceil(most / resident) * use.round_trips * costs.round_trip;
  const double longest = std::max({computing, moving, waiting});
  const double beside = (computing + moving + waiting - longest) * costs.unhidden / std::cbrt(resident * resident);
  const double partial_bytes = 4.0 * use.splits * use.partial_sums / gpu.multiprocessors;
  const double summing = use.splits > 1 ? costs.summing + partial_bytes * costs.partial_byte : 0;
  return costs.launch + longest + beside + summing + use.code * costs.code + blocks * costs.block;
}

}  // namespace

double estimated_cycles(const ResourceUse& use, const Gpu& gpu, const Costs& costs) {
  return std::visit([&](const auto& own) { return cycles_of(use, gpu, own); }, costs);
}

}  // namespace convrig::native
