#pragma once

#include <string>

#include "harness/check/reference.h"

namespace convrig::check {

/// Which outputs the reference computes.
struct ReferencePlan {
  std::vector<Contraction> parts;  ///< As yet without their tensors' memory or their row lists.
  std::vector<int64_t> rows;       ///< Each part's sampled rows in turn; empty if all outputs are computed.
  int64_t outputs = 0;
  std::string coverage;  ///< What a row of results must say about the sample.
};

/// All outputs, if there are at most `most_outputs` and they take at most `most_flops`. Otherwise a sample, which
/// starts with the ends and the borders.
ReferencePlan plan_reference(const Problem& problem, double most_flops, int64_t most_outputs);

/// A share as a percentage that is never rounded up to 100 or down to 0.
std::string percentage(int64_t part, int64_t whole);

}  // namespace convrig::check
