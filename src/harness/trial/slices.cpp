#include "harness/trial/slices.h"

#include <algorithm>
#include <cmath>

#include "harness/check/reference_plan.h"

namespace convrig::trial {
namespace {

// Channels within a group stay, and the sizes below keep their remainders, so that a library offers the same kernels.
Problem shrunk(Problem problem, double factor) {
  const auto cut = [&](int64_t size, int64_t least, int64_t step) {
    const auto wanted = std::max(least, static_cast<int64_t>(std::ceil(static_cast<double>(size) / factor)));
    const int64_t left = size - std::max<int64_t>(size - wanted, 0) / step * step;
    factor *= static_cast<double>(left) / static_cast<double>(size);
    return left;
  };
  // Groups go first, since the slowest kernels launch once for each.
  const int64_t groups = cut(problem.groups, 64, 32);
  problem.c = problem.c / problem.groups * groups;
  problem.k = problem.k / problem.groups * groups;
  problem.groups = groups;
  problem.n = cut(problem.n, 2, 1);
  for (Axis& axis : problem.axes) {
    const int64_t outputs = problem.output(axis);
    const int64_t spare = std::max<int64_t>(axis.input - axis.span(), 0) / axis.stride;
    const bool is_width = &axis == &problem.axes.back();
    axis.input -= axis.stride *
                  (outputs - cut(outputs, std::max<int64_t>(outputs - spare, is_width ? 32 : 4), is_width ? 32 : 1));
  }
  return problem;
}

}  // namespace

std::vector<Problem> slices_of(const Problem& problem, const devices::SamplingPolicy& policy) {
  constexpr double kLeastSaving = 3;
  std::vector<Problem> slices;
  if (flops(problem) < policy.least_sliced_flops && bytes(problem) < policy.least_sliced_bytes) return slices;
  for (const double factor : {8, 128}) {
    Problem slice = shrunk(problem, factor);
    if (kLeastSaving * flops(slice) <= flops(slices.empty() ? problem : slices.back()))
      slices.push_back(std::move(slice));
  }
  return slices;
}

std::string describe_slice(const Problem& slice, const Problem& whole) {
  constexpr double kParts = 1e12;
  const auto part = static_cast<int64_t>(kParts * flops(slice) / flops(whole));
  return fmt::format("a slice of {} of the problem", check::percentage(part, static_cast<int64_t>(kParts)));
}

}  // namespace convrig::trial
