#pragma once

#include "harness/check/candidate.h"

namespace convrig::check {

/// Reserves the candidates' scratch buffers, and marks those that don't fit. Call it once, before anything below.
void admit(TestBuffers& buffers, std::span<const Candidate> candidates);

/// Runs each candidate whose status is ok on all kinds of data, and judges it. With `exhaustive`, the sparse rounds
/// cover every term however long they take. The buffers are left with real data.
void verify(TestBuffers& buffers, std::span<const Candidate> candidates, bool exhaustive);

/// Without judging: runs each candidate once on real data.
void run_unchecked(TestBuffers& buffers, std::span<const Candidate> candidates);

/// Judges a kernel again on real data, as `run` launches it; and a winner that is not exact, on sparse rounds for much
/// longer than the others. It can only worsen the verdict.
void verify_again(TestBuffers& buffers, const Candidate& candidate, const std::function<void()>& run,
                  bool exhaustive = false, bool is_winner = true);

/// Whether it is wrong by its rounding, with no sign of a wrong index.
bool is_only_imprecise(const Result& result);

}  // namespace convrig::check
