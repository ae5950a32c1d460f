#include "backends/native/plans/estimate.h"

#include <algorithm>
#include <cmath>

namespace convrig::native {

double estimated_cycles(const Work& work, const Gpu& gpu) {
  const double per_sm = divide_up(work.blocks, gpu.multiprocessors);
  const double resident = std::min<double>(per_sm, work.resident(gpu.shared_bytes));
  const double warps = resident * work.threads / 32;
  const double issue = per_sm * work.instructions * (0.25 + 2.5 / warps);
  const double compute = std::max({issue, per_sm * work.wavefronts, per_sm * work.multiplies * 1.8});
  const double memory = work.bytes * std::max(per_sm / 36, work.blocks / (20.0 * gpu.multiprocessors));
  const double waiting = std::ceil(per_sm / resident) * work.round_trips * 900;
  const double longest = std::max({compute, memory, waiting});
  const double sum = work.splits > 1 ? 1800 + 4.0 * work.splits * work.partial_sums / (16.0 * gpu.multiprocessors) : 0;
  return 2500 + longest + (compute + memory + waiting - longest) * 0.8 / std::sqrt(resident) + sum + 0.3 * work.code +
         20 * per_sm;
}

}  // namespace convrig::native
