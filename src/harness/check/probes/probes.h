#pragma once

#include "harness/check/candidate.h"

// What a kernel that has passed the checks is tried on next: data and sequences of calls that set off real faults.
namespace convrig::check {

/// A candidate that passed, and how hard to try it.
struct ProbeTarget : Candidate {
  /// Each probe in all its forms, and not only in the one or two that show most.
  bool is_thorough = false;
  /// How long its checked calls may be repeated. If `reports_repeats`, its coverage says when that cut them short.
  double repeat_seconds = 0;
  bool reports_repeats = false;
  /// A looseness that its library documents makes it `unsupported`, and is no mere note.
  bool is_strict = false;
};

/// Runs every probe on each target, until one fails. The buffers are left with any data.
void probe(TestBuffers& buffers, std::span<const ProbeTarget> targets);

/// Only the probe for work that outlasts a launch, which could spoil the checks of other kernels.
void probe_for_unfinished_work(TestBuffers& buffers, std::span<const ProbeTarget> targets);

}  // namespace convrig::check
