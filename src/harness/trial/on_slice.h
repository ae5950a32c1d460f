#pragma once

#include <deque>

#include "harness/trial/trial.h"

namespace convrig::trial {

/// Some candidates' kernels on one slice, with its buffers. They have results of their own there, since what happens
/// on a slice is not held against a kernel: it only sends it to the whole problem.
class OnSlice {
 public:
  struct Pair {
    Candidate whole;
    Candidate part;
  };

  /// Leaves out those that cannot run there. Only one of these may exist at a time.
  OnSlice(const TrialContext& context, size_t slice, const Race& candidates, bool with_reference);
  OnSlice(const OnSlice&) = delete;

  const std::vector<Pair>& pairs() const { return pairs_; }
  std::vector<check::Candidate> for_checker() const;
  /// Only if there are pairs.
  check::TestBuffers& buffers() { return *buffers_; }

 private:
  std::optional<check::TestBuffers> buffers_;
  std::deque<Result> results_;
  std::vector<Pair> pairs_;
};

}  // namespace convrig::trial
