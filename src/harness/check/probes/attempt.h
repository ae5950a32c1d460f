#pragma once

#include "harness/check/probes/probes.h"

// What the probes share.
namespace convrig::check {

using Subjects = std::span<const Subject>;

/// Calls `use` on each subject that is still in play, and notes a KernelFailure. Without `for_all`, only on those
/// that are thorough. `prepare` is called first, unless there is none.
void for_subjects(Subjects subjects, bool for_all, const std::function<void()>& prepare,
                  const std::function<void(const Subject&)>& use);

/// Examines `run`, or else one launch, on the buffers' data, against the precision that the kernel has shown.
CheckResult attempt(TestBuffers& buffers, const Subject& subject, const std::function<void()>& run = nullptr);
/// Says what is wrong with the outcome; empty if nothing. Work that is left unfinished is condemned at once instead.
std::string fault_in(const TestBuffers& buffers, const Subject& subject, const CheckResult& checked);
/// The two together.
std::string fault_of(TestBuffers& buffers, const Subject& subject, const std::function<void()>& run = nullptr);

/// Condemns it for this kind of fault, unless it has become wrong on plain data too. The buffers keep their variant.
void convict(TestBuffers& buffers, const Subject& subject, std::string_view kind, const std::string& fault);

void probe_values(TestBuffers& buffers, Subjects subjects);
void probe_calls(TestBuffers& buffers, Subjects subjects);

}  // namespace convrig::check
