#pragma once

#include "harness/check/probes/probes.h"

// What the probes share.
namespace convrig::check {

using ProbeTargets = std::span<const ProbeTarget>;

/// Calls `use` on each target that is still in play, and notes a KernelFailure. Without `for_all`, only on those
/// that are thorough. `prepare` is called first, unless there is none.
void for_targets(ProbeTargets targets, bool for_all, const std::function<void()>& prepare,
                 const std::function<void(const ProbeTarget&)>& use);

/// Examines `run`, or else one launch, on the buffers' data, against the precision that the kernel has shown.
CheckResult attempt(TestBuffers& buffers, const ProbeTarget& target, const std::function<void()>& run = nullptr);
/// Says what is wrong with the outcome; empty if nothing. Work that is left unfinished is marked wrong at once instead.
std::string fault_in(const TestBuffers& buffers, const ProbeTarget& target, const CheckResult& checked);
/// The two together.
std::string fault_of(TestBuffers& buffers, const ProbeTarget& target, const std::function<void()>& run = nullptr);

/// Marks it wrong for this kind of fault, unless it has become wrong on plain data too. The buffers keep their variant.
void record_fault(TestBuffers& buffers, const ProbeTarget& target, std::string_view kind, const std::string& fault);

void probe_values(TestBuffers& buffers, ProbeTargets targets);
void probe_calls(TestBuffers& buffers, ProbeTargets targets);

}  // namespace convrig::check
