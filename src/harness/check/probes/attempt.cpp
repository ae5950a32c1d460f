#include "harness/check/probes/attempt.h"

#include <algorithm>

namespace convrig::check {
namespace {

// In terms. A kernel is held to the precision that it showed, so that a fault cannot hide within its verdict's limit.
double tolerance_of(const TestBuffers& buffers, const Subject& subject) {
  constexpr double kLessThanATerm = 0.25;
  // With fewer, it may have shown less than its usual error by luck.
  constexpr int64_t kTellingOutputs = 16;
  constexpr double kSpread = 4;
  const double widest = widest_limit(buffers, *subject.kernel);
  const Dtype dtype = buffers.problem().dtype;
  double excess = widest;
  if (buffers.result().elements() >= kTellingOutputs) {
    const double one_rounding = dtype == Dtype::bf16 ? 0x1p-7 : dtype == Dtype::f32 ? 0 : 0x1p-10;
    const double shown = std::max(subject.result->max_error.value_or(0), one_rounding);
    excess = subject.result->verdict == Verdict::exact ? 0 : std::min(kSpread * shown, 2 * widest);
  }
  return std::max(kLessThanATerm, error_on_integers(buffers, excess));
}

}  // namespace

void for_subjects(Subjects subjects, bool for_all, const std::function<void()>& prepare,
                  const std::function<void(const Subject&)>& use) {
  bool is_prepared = !prepare;
  for (const Subject& subject : subjects) {
    if (!subject.result->is_in_play() || !(for_all || subject.is_thorough)) continue;
    if (!std::exchange(is_prepared, true)) prepare();
    noting_failure(*subject.result, [&] { use(subject); });
  }
}

CheckResult attempt(TestBuffers& buffers, const Subject& subject, const std::function<void()>& run) {
  const std::function<void()> by_launch = [&] { launch(buffers, *subject.kernel); };
  return buffers.examine(*subject.kernel, run ? run : by_launch, Rule::within, tolerance_of(buffers, subject));
}

std::string fault_of(TestBuffers& buffers, const Subject& subject, const std::function<void()>& run) {
  return fault_in(buffers, subject, attempt(buffers, subject, run));
}

std::string fault_in(const TestBuffers& buffers, const Subject& subject, const CheckResult& checked) {
  if (checked.was_unfinished) {
    condemn(*subject.result, checked.memory_fault);
    return "";
  }
  if (!checked.memory_fault.empty()) return checked.memory_fault;
  return checked.tally.misses > 0 ? where(buffers, checked) : "";
}

void convict(TestBuffers& buffers, const Subject& subject, std::string_view kind, const std::string& fault) {
  if (fault.empty()) return;
  const Variant tried = buffers.variant();
  condemn(*subject.result, fmt::format("{}: {}", kind, fault));
  Result control{.verdict = Verdict::close, .max_error = subject.result->max_error};
  buffers.set_variant({.scale_of_a = -1, .scale_of_b = -1});
  noting_failure(control, [&] {
    if (!fault_of(buffers, {{subject.kernel, &control}}).empty())
      condemn(*subject.result, "wrong values on a later call, though the first ones were right: " + fault);
  });
  buffers.set_variant(tried);
}

// The calls come first, so that a kernel which is wrong now and then is not taken for one that fails on some data.
void probe(TestBuffers& buffers, std::span<const Subject> subjects) {
  probe_calls(buffers, subjects);
  probe_values(buffers, subjects);
}

}  // namespace convrig::check
