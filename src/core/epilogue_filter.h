#pragma once

#include "core/problem.h"
#include "support/messages.h"

namespace convrig {

/// The convolution alone.
inline Problem bare(Problem problem) {
  problem.epilogue = {};
  return problem;
}

/// What --fused decides. Without the flag it drops each epilogue, and remembers which parts there were.
class EpilogueFilter {
 public:
  explicit EpilogueFilter(bool fused) : fused_(fused) {}

  Epilogue operator()(const Epilogue& epilogue);
  /// Says in one line what was dropped, if anything was.
  void mention(Messages& messages) const;

 private:
  bool fused_;
  Epilogue dropped_;
};

}  // namespace convrig
