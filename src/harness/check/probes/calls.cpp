// The probes for what a kernel carries from one call to the next, and for work that it leaves out or leaves running.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

#include "harness/check/coverage_order.h"
#include "harness/check/probes/attempt.h"
#include "harness/check/reach.h"
#include "support/statistics.h"

namespace convrig::check {
namespace {

// A fault of one call in ten gets through so many once in 700,000 runs.
constexpr int kRepeats = 128;

using Seconds = std::chrono::duration<double>;

Seconds since(std::chrono::steady_clock::time_point start) { return std::chrono::steady_clock::now() - start; }

// Returns how many launches the result stands for.
int launch_again(TestBuffers& buffers, const Kernel& kernel, int most) {
  int made = 1;
  if (kernel.launch_while_same) {
    watched(kernel, [&] { made = kernel.launch_while_same(buffers.operands(), most); });
  } else {
    launch(buffers, kernel);
  }
  return made;
}

// The error that a close kernel showed may itself have been a fault of one call. So it also gets sparse signs, on which
// no order of a sum rounds: there it must not be right in one call and a term off in the next.
void repeat(TestBuffers& buffers, const ProbeTarget& target) {
  constexpr int kCallsOnOneSet = 8;
  constexpr double kRight = 0.05;
  constexpr double kATermOff = 0.75;
  const auto start = std::chrono::steady_clock::now();
  CoverageOrder order(buffers.term_box());
  const bool is_short = order.total() <= TestBuffers::kSparseTerms;
  bool is_sparse = false;
  bool was_right = false;
  std::string was_off;
  int calls = 0;
  while (calls < kRepeats && since(start).count() < target.repeat_seconds && target.result->is_in_play()) {
    if (calls % kCallsOnOneSet == 0) {
      const bool is_odd = calls / kCallsOnOneSet % 2 == 1;
      is_sparse = target.result->verdict == Verdict::close && (is_short || is_odd);
      if (order.dealt() == order.total()) order = CoverageOrder(buffers.term_box());
      is_sparse ? buffers.set_sparse(order.take(TestBuffers::kSparseTerms))
                : buffers.set_variant(is_odd ? Variant{} : Variant{-1, -1});
      was_right = false;
      was_off.clear();
    }
    int made = 0;
    // On new data, a result that is the same as the last may be stale, so that call is checked by itself.
    const int most = calls % kCallsOnOneSet == 0 ? 1 : kCallsOnOneSet - calls % kCallsOnOneSet;
    CheckResult checked = attempt(buffers, target, [&] { made = launch_again(buffers, *target.kernel, most); });
    calls += made;
    std::string fault = fault_in(buffers, target, checked);
    if (fault.empty() && is_sparse) {
      was_right |= checked.tally.excess < kRight;
      checked.comparison.limit = kATermOff;
      if (checked.tally.excess > kATermOff && was_off.empty()) was_off = where(buffers, checked);
      if (was_right) fault = was_off;
    }
    if (!fault.empty()) return record_fault(buffers, target, "wrong values on some calls and not on others", fault);
  }
  if (target.reports_repeats && calls < kRepeats && target.result->is_in_play())
    add_remark(target.result->coverage, fmt::format("{} of {} repeated calls checked", calls, kRepeats));
}

// Calls follow one another as they do when timed, but a little of the result is spoilt before the last.
void call_on_spoilt_result(TestBuffers& buffers, const ProbeTarget& target) {
  constexpr int64_t kMostSpoilt = 8;
  constexpr Seconds kLongestBurst{0.02};
  constexpr double kMostCalls = 1100;
  const Kernel& kernel = *target.kernel;
  const std::vector<void*> scratch = buffers.scratch_of(kernel);
  const int64_t outputs = buffers.result().elements();
  const auto try_after = [&](int calls) {
    const std::string fault = fault_of(buffers, target, [&] {
      watched(kernel, [&] {
        if (kernel.launch_burst) {
          kernel.launch_burst(buffers.operands(), calls);
        } else {
          for (int call = 0; call < calls; ++call) kernel.launch(buffers.operands(), scratch);
        }
        buffers.spoil(outputs * 3 / 7, std::clamp<int64_t>(outputs / 4, 1, kMostSpoilt));
        kernel.launch(buffers.operands(), scratch);
      });
    });
    record_fault(buffers, target, "skipped work: a call that repeats the last does not write the result again", fault);
  };
  const auto start = std::chrono::steady_clock::now();
  try_after(1);
  const double pair_us = kernel.latest_us ? kernel.latest_us() : 1e6 * since(start).count();
  const double calls = std::min(kMostCalls, 2e6 * kLongestBurst.count() / std::max(pair_us, 1.0));
  if (target.is_thorough && target.result->is_in_play()) try_after(std::max(2, static_cast<int>(calls)));
}

// The kernel first sees inputs that are new to it and have a few elements off, and then the right ones at the same
// addresses. So little changes that no sample of the data is likely to show it, and nor does its sum.
void change_in_place(TestBuffers& buffers, const ProbeTarget& target, const std::vector<Role>& roles, double share) {
  constexpr float kChange = 14;
  struct Element {
    Role role;
    int64_t offset;
    float value;
    float changed;
  };
  std::vector<Element> elements;
  std::string names;
  for (const Role role : roles) {
    names += fmt::format("{}{}", names.empty() ? "" : " and ", "xwy"[role]);
    float change = 0;
    for (const double at : {share, share + 0.31}) {
      const int64_t offset = offset_of(buffers.operands()[role], used_place(buffers.problem(), role, at));
      const float value = buffers.peek(role, offset);
      change = change == 0 ? kChange * value : -change;
      elements.push_back({role, offset, value, value + change});
    }
  }
  const std::string fault = fault_of(buffers, target, [&] {
    for (const Element& element : elements) buffers.poke(element.role, element.offset, element.changed);
    // Some caches keep only what they have seen twice.
    noting_failure(*target.result, [&] {
      for (int call = 0; call < (target.is_thorough ? 2 : 1); ++call) launch(buffers, *target.kernel);
    });
    for (const Element& element : elements) buffers.poke(element.role, element.offset, element.value);
    launch(buffers, *target.kernel);
  });
  if (target.result->is_in_play())
    record_fault(buffers, target, fmt::format("stale data: it missed a change to part of {}", names), fault);
}

void probe_for_stale_data(TestBuffers& buffers, ProbeTargets targets) {
  const Role a = a_role(buffers.problem().dir);
  const Role b = b_role(buffers.problem().dir);
  struct Round {
    Role role;
    double share;
    float scale;  // No other probe has it.
  };
  const Round rounds[] = {{b, 0.37, 2}, {a, 0.37, -2}, {b, 0.61, 4}, {a, 0.61, -4}};
  const Dtype dtype = buffers.problem().dtype;
  for (const Round& round : rounds) {
    // Larger sums could overflow f16, and i8 has no fractions.
    const float scale = dtype == Dtype::i8 ? round.scale : 1 / round.scale;
    const Variant variant{scale, scale};
    for_targets(
        targets, &round == rounds, [&] { buffers.set_variant(variant); },
        [&](const ProbeTarget& target) {
          change_in_place(buffers, target, target.is_thorough ? std::vector{round.role} : std::vector{a, b},
                          round.share);
        });
  }
  for_targets(targets, false, nullptr, [&](const ProbeTarget& target) {
    std::string fault;
    buffers.move_tensors();
    noting_failure(*target.result, [&] {
      buffers.set_variant({.scale_of_a = -1});
      fault = fault_of(buffers, target);
    });
    buffers.move_tensors();
    record_fault(buffers, target, "stale data: it is wrong once its tensors have moved", fault);
  });
}

// A kernel that remembers its inputs in full is always right, and only its time shows that it did not compute.
void compare_new_inputs_with_old(TestBuffers& buffers, const ProbeTarget& target) {
  constexpr int kMostPairs = 24;
  constexpr double kSuspectRatio = 1.5;
  constexpr double kJitterUs = 3;
  const Problem& problem = buffers.problem();
  const Role roles[] = {a_role(problem.dir), b_role(problem.dir)};
  const auto call_with = [&](int number) {
    for (const Role role : roles)
      buffers.poke(role, offset_of(buffers.operands()[role], used_place(problem, role, 0)), static_cast<float>(number));
    return timed_launch(buffers, *target.kernel);
  };
  // Noise only adds time, so a single quick call on new inputs clears the kernel.
  double least_new_us = HUGE_VAL;
  std::vector<double> old_us;
  for (int pair = 0; pair < kMostPairs; ++pair) {
    const int number = 5 + pair;
    least_new_us = std::min(least_new_us, call_with(number));
    // Now and then twice, so that nothing periodic can fall on the first call each time.
    for (int call = 0; call < (pair % 3 == 1 ? 2 : 1); ++call) old_us.push_back(call_with(number));
    const bool is_enough = !target.is_thorough || pair >= 2;
    if (is_enough && least_new_us <= kSuspectRatio * std::ranges::min(old_us) + kJitterUs) return;
  }
  if (least_new_us <= kSuspectRatio * quantile(old_us, 0.75) + kJitterUs) return;
  mark_wrong(
      *target.result,
      fmt::format("skipped work: a call takes {:.3g} us on the inputs of the last, and at least {:.3g} us on new ones",
                  median(old_us), least_new_us));
}

// The result is poisoned the moment that the launch returns, and must stay so.
void poison_behind(TestBuffers& buffers, const ProbeTarget& target) {
  constexpr int64_t kTail = 64;
  const Kernel& kernel = *target.kernel;
  const std::vector<void*> scratch = buffers.scratch_of(kernel);
  const int64_t outputs = buffers.result().elements();
  const int64_t tail = std::min(outputs, kTail);
  for (int round = 0; round < (target.is_thorough ? 3 : 1); ++round) {
    buffers.ops().stall();
    watched(kernel, [&] {
      kernel.launch(buffers.operands(), scratch);
      buffers.spoil(outputs - tail, tail);
      buffers.spoil(0, outputs - tail);
    });
    buffers.ops().settle();
    // A thread may sleep before it writes.
    if (target.is_thorough) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (buffers.is_spoilt()) continue;
    mark_wrong(*target.result, std::string(kUnfinishedWork));
    return buffers.wait_for_writers();
  }
  if (!target.is_thorough) return;
  // Work on a stream that does not wait for ours is done before the poison that is queued ahead of it.
  const std::string fault = fault_of(buffers, target, [&] {
    buffers.ops().stall();
    buffers.spoil(0, outputs);
    launch(buffers, kernel);
  });
  if (fault.starts_with("unwritten"))
    record_fault(buffers, target, kOutOfOrder, fault);
  else
    record_fault(buffers, target, "wrong values on some calls and not on others", fault);
}

}  // namespace

void probe_for_unfinished_work(TestBuffers& buffers, std::span<const ProbeTarget> targets) {
  for_targets(
      targets, true, [&] { buffers.set_variant({}); }, [&](const ProbeTarget& one) { poison_behind(buffers, one); });
}

void probe_calls(TestBuffers& buffers, ProbeTargets targets) {
  for_targets(targets, true, nullptr, [&](const ProbeTarget& one) { repeat(buffers, one); });
  probe_for_unfinished_work(buffers, targets);
  for_targets(targets, true, nullptr, [&](const ProbeTarget& one) { call_on_spoilt_result(buffers, one); });
  probe_for_stale_data(buffers, targets);
  for_targets(
      targets, true, [&] { buffers.set_variant({}); },
      [&](const ProbeTarget& one) { compare_new_inputs_with_old(buffers, one); });
}

}  // namespace convrig::check
