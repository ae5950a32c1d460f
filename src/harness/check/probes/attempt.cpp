#include "harness/check/probes/attempt.h"

#include <algorithm>

namespace convrig::check {
namespace {

// In terms. A kernel is held to the precision that it showed, so that a fault cannot hide within its verdict's limit.
double tolerance_of(const TestBuffers& buffers, const ProbeTarget& target) {
  constexpr double kLessThanATerm = 0.25;
  // With fewer, it may have shown less than its usual error by luck.
  constexpr int64_t kTellingOutputs = 16;
  constexpr double kSpread = 4;
  const double widest = widest_limit(buffers, *target.kernel);
  const Dtype dtype = buffers.problem().dtype;
  double excess = widest;
  if (buffers.result().elements() >= kTellingOutputs) {
    const double one_rounding = dtype == Dtype::bf16 ? 0x1p-7 : dtype == Dtype::f32 ? 0 : 0x1p-10;
    const double shown = std::max(target.result->max_error.value_or(0), one_rounding);
    excess = target.result->verdict == Verdict::exact ? 0 : std::min(kSpread * shown, 2 * widest);
  }
  return std::max(kLessThanATerm, error_on_integers(buffers, excess));
}

}  // namespace

void for_targets(ProbeTargets targets, bool for_all, const std::function<void()>& prepare,
                 const std::function<void(const ProbeTarget&)>& use) {
  bool is_prepared = !prepare;
  for (const ProbeTarget& target : targets) {
    if (!target.result->is_in_play() || !(for_all || target.is_thorough)) continue;
    if (!std::exchange(is_prepared, true)) prepare();
    noting_failure(*target.result, [&] { use(target); });
  }
}

CheckResult attempt(TestBuffers& buffers, const ProbeTarget& target, const std::function<void()>& run) {
  const std::function<void()> by_launch = [&] { launch(buffers, *target.kernel); };
  return buffers.examine(*target.kernel, run ? run : by_launch, Rule::within, tolerance_of(buffers, target));
}

std::string fault_of(TestBuffers& buffers, const ProbeTarget& target, const std::function<void()>& run) {
  return fault_in(buffers, target, attempt(buffers, target, run));
}

std::string fault_in(const TestBuffers& buffers, const ProbeTarget& target, const CheckResult& checked) {
  if (checked.was_unfinished) {
    mark_wrong(*target.result, checked.memory_fault);
    return "";
  }
  if (!checked.memory_fault.empty()) return checked.memory_fault;
  return checked.tally.misses > 0 ? where(buffers, checked) : "";
}

void record_fault(TestBuffers& buffers, const ProbeTarget& target, std::string_view kind, const std::string& fault) {
  if (fault.empty()) return;
  const Variant tried = buffers.variant();
  mark_wrong(*target.result, fmt::format("{}: {}", kind, fault));
  Result control{.verdict = Verdict::close, .max_error = target.result->max_error};
  buffers.set_variant({.scale_of_a = -1, .scale_of_b = -1});
  noting_failure(control, [&] {
    if (!fault_of(buffers, {{target.kernel, &control}}).empty())
      mark_wrong(*target.result, "wrong values on a later call, though the first ones were right: " + fault);
  });
  buffers.set_variant(tried);
}

// The calls come first, so that a kernel which is wrong now and then is not taken for one that fails on some data.
void probe(TestBuffers& buffers, std::span<const ProbeTarget> targets) {
  probe_calls(buffers, targets);
  probe_values(buffers, targets);
}

}  // namespace convrig::check
