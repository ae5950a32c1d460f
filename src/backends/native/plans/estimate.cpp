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

double estimated_cycles(const Work& work, const Gpu& gpu) {
  const Costs& costs = work.multiplies > 0 ? kOnTensorCores : kInRegisters;
  const double most = divide_up(work.blocks, gpu.multiprocessors);
  // The busiest multiprocessor decides, but gains from those that are done.
  const double blocks = std::max(0.72 * most + 0.28 * work.blocks / gpu.multiprocessors, 1.0);
  const double resident = std::min<double>(most, work.resident(gpu.shared_bytes));
  const double issue =
      work.instructions * (costs.instruction + costs.instruction_alone * 32 / (resident * work.threads));

  const double computing =
      blocks * std::hypot(issue, work.wavefronts * costs.wavefront, work.multiplies * costs.multiply);
  const double moving = blocks * std::hypot(work.bytes * costs.byte, work.lines * costs.line);
  const double waiting = std::ceil(most / resident) * work.round_trips * costs.round_trip;
  const double longest = std::max({computing, moving, waiting});
  const double beside = (computing + moving + waiting - longest) * costs.unhidden / std::cbrt(resident * resident);
  const double partial_bytes = 4.0 * work.splits * work.partial_sums / gpu.multiprocessors;
  const double summing = work.splits > 1 ? costs.second_kernel + partial_bytes * costs.partial_byte : 0;
  constexpr double kLaunch = 1300;
  return kLaunch + longest + beside + summing + work.code * costs.code + blocks * costs.block;
}

}  // namespace convrig::native
