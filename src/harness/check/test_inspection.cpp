// The part of TestBuffers that runs a kernel, and looks at what it left behind.
#include <algorithm>
#include <thread>

#include "harness/check/diagnosis.h"
#include "harness/check/test_buffers.h"

namespace convrig::check {
namespace {

constexpr std::string_view kUnwritten = "unwritten output, or one made from unwritten memory: ";

}  // namespace

void TestBuffers::poison_outputs(const Kernel& kernel) {
  const auto poison = [&](void* data, int64_t bytes) {
    ops().set_bytes(data, bytes, poison_);
    set_guards(data, bytes, guard_byte());
  };
  const Tensor& result = operands_[result_role(problem_.dir)];
  poison(result.data, result.bytes());
  if (makes_bias_gradient(problem_)) poison(operands_[kBias].data, operands_[kBias].bytes());
  const std::vector<void*> scratch = scratch_of(kernel);
  for (size_t i = 0; i < scratch.size(); ++i) poison(scratch[i], kernel.scratch[i]);
}

Inspection TestBuffers::inspection_of(const Kernel& kernel) const {
  Inspection inspection{.guard_byte = guard_byte()};
  const auto guard = [&](const void* data, int64_t bytes) {
    inspection.guards.push_back({static_cast<const char*>(data) - guard_bytes_, guard_bytes_});
    inspection.guards.push_back({static_cast<const char*>(data) + bytes, guard_bytes_});
  };
  for (const Role role : {kX, kW, kY}) guard(operands_[role].data, operands_[role].bytes());
  const std::vector<void*> scratch = scratch_of(kernel);
  for (size_t i = 0; i < scratch.size(); ++i) guard(scratch[i], kernel.scratch[i]);
  for (const Role role : {a_role(problem_.dir), b_role(problem_.dir)}) {
    inspection.inputs.push_back({static_cast<const char*>(operands_[role].data), operands_[role].bytes()});
  }
  return inspection;
}

bool TestBuffers::changed_input_copies(const Kernel& kernel) const {
  if (kernel.input_copies.empty()) return false;
  const std::vector<void*> scratch = scratch_of(kernel);
  Inspection copies;
  for (const size_t i : kernel.input_copies)
    copies.inputs.push_back({static_cast<const char*>(scratch[i]), kernel.scratch[i]});
  const std::vector<uint64_t> as_left = ops().inspect(copies).checksums;
  kernel.copy_inputs(operands_, scratch);
  return ops().inspect(copies).checksums != as_left;
}

std::string TestBuffers::stray_write_in(const Kernel& kernel, const Findings& findings) const {
  const auto name_of = [&](size_t buffer) -> std::string {
    if (buffer >= kConvolved) return "its workspace";
    return buffer == result_role(problem_.dir) ? "the output" : buffer == kW ? "the filter" : "an input";
  };
  for (size_t i = 0; i < findings.guard_damaged.size(); ++i) {
    if (!findings.guard_damaged[i]) continue;
    return fmt::format("write {} {}: it changed the guard zone there", i % 2 == 0 ? "before" : "after", name_of(i / 2));
  }
  if (findings.checksums == checksums_)
    return changed_input_copies(kernel) ? "changed input: it wrote to the converted copy that it was given" : "";
  const Role changed = findings.checksums[0] != checksums_[0] ? a_role(problem_.dir) : b_role(problem_.dir);
  return fmt::format("changed input: it wrote to {}", "xwy"[changed]);
}

// Arithmetic on a GPU drops a NaN's payload, so poison that went through a sum cannot be told by its bits. It can be
// told by running again with zeros in its place: first in the result and the scratch, then around the inputs.
std::string_view TestBuffers::source_of_nans(const Kernel& kernel, const std::function<void()>& run) {
  const Tensor& result = operands_[result_role(problem_.dir)];
  const std::vector<void*> scratch = scratch_of(kernel);
  const auto gives_numbers = [&] {
    ops().set_bytes(result.data, result.bytes(), 0);
    for (size_t i = 0; i < scratch.size(); ++i) ops().set_bytes(scratch[i], kernel.scratch[i], 0);
    run();
    const Comparison finite{result.data, result.element, {.count = result.elements()}, Rule::written, poison_};
    return ops().inspect({.comparisons = {finite}}).tallies.front().misses == 0;
  };
  if (gives_numbers()) return kUnwritten;
  for (const Role role : {a_role(problem_.dir), b_role(problem_.dir)})
    set_guards(operands_[role].data, operands_[role].bytes(), 0);
  return gives_numbers() ? "read outside an input: " : "wrong values: ";
}

// The integer poison of an i32 is -1, which a wrong sum may well be. Such a sum stays the same under another poison.
std::string_view TestBuffers::source_of_minus_ones(const Kernel& kernel, const std::function<void()>& run,
                                                   uint64_t digest) {
  const Tensor& result = operands_[result_role(problem_.dir)];
  ops().set_bytes(result.data, result.bytes(), kRealPoison);
  ops().set_bytes(scratch_, scratch_bytes(kernel), kRealPoison);
  run();
  const Comparison all{result.data, result.element, {.count = result.elements()}, Rule::written, kRealPoison};
  return ops().inspect({.comparisons = {all}}).tallies.front().digest == digest ? "wrong values: " : kUnwritten;
}

void TestBuffers::wait_for_writers() const {
  constexpr int kMostWaits = 40;
  const Inspection all{.inputs = {{static_cast<const char*>(result().data), result().bytes()}}};
  std::vector<uint64_t> seen;
  for (int waits = 0; waits < kMostWaits; ++waits) {
    ops().settle();
    const std::vector<uint64_t> now = ops().inspect(all).checksums;
    if (std::exchange(seen, now) == now) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

bool TestBuffers::is_still_written(const Comparison& comparison, const Tally& seen) const {
  // A thread of the kernel's may not even have begun.
  const bool is_untouched = std::cmp_equal(seen.unwritten, comparison.expected.count);
  ops().settle();
  std::this_thread::sleep_for(std::chrono::milliseconds(is_untouched ? 100 : seen.unwritten > 0 ? 20 : 1));
  const Tally later = ops().inspect({.comparisons = {comparison}}).tallies.front();
  if (later.misses == seen.misses && later.excess == seen.excess && later.digest == seen.digest) return false;
  wait_for_writers();
  return true;
}

// On a busy GPU, a stream that does not wait for ours can be done before the poison is. It then seems to write nothing
// whenever our stream is held up, and everything once that is idle.
bool TestBuffers::writes_ahead_of_poison(const Kernel& kernel, const std::function<void()>& run,
                                         const Comparison& comparison) {
  const auto writes_all = [&](bool is_held_up) {
    if (is_held_up) ops().stall();
    poison_outputs(kernel);
    if (!is_held_up) ops().settle();
    run();
    ops().settle();
    return ops().inspect({.comparisons = {comparison}}).tallies.front().unwritten == 0;
  };
  // Several turns, so that a kernel that skips some of its calls does not pass for such a one.
  const auto as_expected = [&](bool is_held_up) { return writes_all(is_held_up) != is_held_up; };
  const bool is_ahead = std::ranges::all_of(std::array{false, true, true, false, false, true}, as_expected);
  poison_outputs(kernel);  // As the call that is to be described left them.
  return is_ahead;
}

CheckResult TestBuffers::examine(const Kernel& kernel, const std::function<void()>& run, Rule rule, double limit) {
  const Tensor& result = operands_[result_role(problem_.dir)];
  CheckResult checked{.comparison = {result.data, result.element, reference().expected, rule, poison_, limit}};
  const bool has_nonfinite = !variant_.nonfinite_at.empty();
  checked.comparison.scale = scale_of_sums() / reference().scale;
  checked.comparison.spares_nonfinite = has_nonfinite;
  Inspection inspection = inspection_of(kernel);
  inspection.comparisons.push_back(checked.comparison);
  // What a sample leaves out must at least have been written.
  if (!plan_.rows.empty() && !has_nonfinite) {
    inspection.comparisons.push_back(
        {result.data, result.element, {.count = result.elements()}, Rule::written, poison_});
  }
  Findings findings;
  const auto finds_reference_damaged = [&] {
    poison_outputs(kernel);
    run();
    findings = ops().inspect(inspection);
    checked.memory_fault = stray_write_in(kernel, findings);
    return checked.memory_fault.empty() && findings.tallies.front().misses > 0 &&
           checksums_of(reference().expected) != reference().checksums;
  };
  // The first damage may be from any kernel that ran since the reference was made.
  if (finds_reference_damaged()) {
    start_afresh();
    if (finds_reference_damaged())
      checked.memory_fault = "write far outside its buffers: it changed convrig's reference";
  }
  checked.tally = findings.tallies.front();
  // An imprecise kernel misses under the other rules all the time, and waiting for each would take long.
  const bool is_amiss = checked.tally.unwritten > 0 || checked.tally.excess > limit;
  if (is_amiss && is_still_written(checked.comparison, checked.tally)) {
    checked.memory_fault = kUnfinishedWork;
    checked.was_unfinished = true;
  } else if (ops().has_queue() && std::cmp_equal(checked.tally.unwritten, checked.comparison.expected.count) &&
             writes_ahead_of_poison(kernel, run, checked.comparison)) {
    checked.memory_fault = kOutOfOrder;
    checked.was_unfinished = true;
  }
  checked.tally.digest = findings.tallies.back().digest;
  if (checked.memory_fault.empty() && problem_.is_fused()) examine_epilogue(checked);
  if (!checked.memory_fault.empty()) {
    start_afresh();
    return checked;
  }
  for (size_t i = 0; i < findings.tallies.size() && checked.memory_fault.empty(); ++i) {
    const Tally& tally = findings.tallies[i];
    const Comparison& comparison = inspection.comparisons[i];
    const bool rounded = comparison.rule == Rule::rounded;
    const bool has_minus_ones = tally.unwritten > 0 && rounded && result.element == ScalarType::i32;
    if (tally.unwritten > 0 && !has_minus_ones) {
      checked.memory_fault = std::string(kUnwritten) + diagnose(ops(), problem_, result, comparison);
    } else if (has_minus_ones || (rounded && std::isinf(tally.excess))) {
      const std::string where = diagnose(ops(), problem_, result, comparison);
      checked.memory_fault = "wrong values: " + where;
      Result of_rerun;
      noting_failure(of_rerun, [&] {
        const std::string_view source =
            has_minus_ones ? source_of_minus_ones(kernel, run, checked.tally.digest) : source_of_nans(kernel, run);
        checked.memory_fault = std::string(source) + where;
      });
      start_afresh();
    } else if (comparison.rule == Rule::written && tally.misses > 0) {
      checked.memory_fault = "wrong values: " + diagnose(ops(), problem_, result, comparison);
    }
  }
  return checked;
}

}  // namespace convrig::check
