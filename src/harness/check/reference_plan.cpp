#include "harness/check/reference_plan.h"

#include <algorithm>
#include <cmath>

#include "harness/check/coverage_order.h"

namespace convrig::check {

ReferencePlan plan_reference(const Problem& problem, double most_flops, int64_t most_outputs) {
  const Operands operands = operands_of(problem);
  const int64_t all_outputs = operands[result_role(problem.dir)].elements();
  ReferencePlan plan{.parts = contractions_of(problem, operands), .outputs = all_outputs};
  if (flops(problem) <= most_flops && all_outputs <= most_outputs) return plan;

  // A sampled output takes more memory and is slower to compare, so a sample is kept well below what would fit.
  constexpr int64_t kLargestSample = int64_t{1} << 25;
  const double share =
      std::min(most_flops / flops(problem),
               static_cast<double>(std::min(most_outputs / 2, kLargestSample)) / static_cast<double>(all_outputs));
  bool all_borders = true;
  plan.outputs = 0;
  for (Contraction& part : plan.parts) {
    const int64_t* size = part.result.size;
    CoverageOrder order({size[kOuter], size[kDepth], size[kHeight], size[kWidth]});
    const auto wanted = std::max<int64_t>(4, static_cast<int64_t>(share * static_cast<double>(part.rows)));
    std::vector<int64_t> rows = order.take(wanted - wanted / 4);
    if (!order.borders_done()) {
      all_borders = false;
      order.skip_to_rest();
    }
    for (const int64_t row : order.take(wanted / 4)) rows.push_back(row);
    plan.rows.insert(plan.rows.end(), rows.begin(), rows.end());
    part.rows = std::ssize(rows);
    part.first_slot = plan.outputs;
    plan.outputs += part.groups() * part.rows * part.columns();
  }
  if (plan.outputs < all_outputs) {
    plan.coverage = fmt::format("values checked in {} of the outputs, {}", percentage(plan.outputs, all_outputs),
                                all_borders ? "with all borders" : "borders first");
  }
  return plan;
}

std::string percentage(int64_t part, int64_t whole) {
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  return percent >= 10 ? fmt::format("{}%", std::floor(percent)) : fmt::format("{:.2g}%", percent);
}

}  // namespace convrig::check
