#pragma once

#include "harness/check/test_buffers.h"

namespace convrig::check {

/// A kernel under test, and the result whose status, message, verdict, max_error, coverage and digest the checker sets.
struct Entrant {
  const Subject* subject;
  Result* result;
};

/// Reserves the entrants' scratch buffers, and marks those that don't fit. Call it once, before anything below.
void admit(Stage& stage, std::span<const Entrant> entrants);

/// Runs each entrant whose status is ok on all kinds of data, and judges it. With `exhaustive`, the sparse rounds cover
/// every term however long they take. The stage is left with real data.
void verify(Stage& stage, std::span<const Entrant> entrants, bool exhaustive);

/// Without judging: runs each entrant once on real data.
void run_unchecked(Stage& stage, std::span<const Entrant> entrants);

/// Judges the winner again on real data, as `run` launches it; and one that is not exact, on sparse rounds for much
/// longer than the others. It can only worsen the verdict.
void verify_again(Stage& stage, const Entrant& entrant, const std::function<void()>& run, bool exhaustive = false);

}  // namespace convrig::check
