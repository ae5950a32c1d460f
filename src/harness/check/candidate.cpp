#include "harness/check/candidate.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "harness/check/diagnosis.h"
#include "harness/check/verdict.h"

namespace convrig::check {

void mark_wrong(Result& result, std::string why) {
  result.verdict = Verdict::wrong;
  result.message = std::move(why);
}

void add_remark(std::string& remarks, const std::string& remark) {
  if (remarks.find(remark) == std::string::npos) remarks += (remarks.empty() ? "" : "; ") + remark;
}

void watched(const Kernel& kernel, const std::function<void()>& steps) { kernel.watch ? kernel.watch(steps) : steps(); }

void launch(const TestBuffers& buffers, const Kernel& kernel) {
  const std::vector<void*> scratch = buffers.scratch_of(kernel);
  watched(kernel, [&] { kernel.launch(buffers.operands(), scratch); });
}

double timed_launch(const TestBuffers& buffers, const Kernel& kernel) {
  const auto start = std::chrono::steady_clock::now();
  launch(buffers, kernel);
  if (kernel.latest_us) return kernel.latest_us();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

std::string where(const TestBuffers& buffers, const CheckResult& checked) {
  if (!checked.of_bias_gradient.empty()) return checked.of_bias_gradient;
  return diagnose(buffers.ops(), buffers.problem(), buffers.result(), checked.comparison);
}

double widest_limit(const TestBuffers& buffers, const Kernel& kernel) {
  const Dtype dtype = kernel.sums_integers_as_floats ? Dtype::f32 : buffers.problem().dtype;
  return std::max(exact_limit(dtype, buffers.terms()), close_limit(dtype));
}

// No product is above 4.
double error_on_integers(const TestBuffers& buffers, double excess) {
  return excess * 4 * std::sqrt(static_cast<double>(buffers.terms()));
}

}  // namespace convrig::check
