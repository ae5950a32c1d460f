#pragma once

#include "harness/check/probes/probes.h"
#include "harness/trial/trial.h"

// Which kernels get the probes, and how much of them.
namespace convrig::trial {

/// Whether it is probed even if it does not win.
bool is_always_probed(const TrialContext& context, const Candidate& candidate);

/// Probes the candidates. Those that take long are probed on a slice, and in full only if they fail there.
void run_probes(const TrialContext& context, check::TestBuffers& buffers, const Race& candidates);
/// Before any is timed: one that leaves work running would spoil the others' times. The buffers keep real data.
void run_early_probe(const TrialContext& context, check::TestBuffers& buffers, const Race& candidates);
/// Says in its coverage that it got none.
void note_unprobed(Result& result);

}  // namespace convrig::trial
