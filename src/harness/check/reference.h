#pragma once

#include <vector>

#include "core/operands.h"
#include "harness/check/epilogue.h"

namespace convrig::check {

/// The inputs that play a and b in a direction's contractions.
constexpr Role a_role(Direction dir) { return dir == Direction::bwd_data ? kY : kX; }
constexpr Role b_role(Direction dir) { return dir == Direction::bwd_weight ? kY : kW; }

/// The whole of b, with the column as kOuter and r as kChannel.
Tensor b_by_term(Direction dir, const Operands& operands);

/// The contractions that between them give each element of a lowered problem's result once. There is one, but for a
/// strided bwd_data: that has one for each position within a stride, with just the taps that reach it.
std::vector<Contraction> contractions_of(const Problem& problem, const Operands& operands);

/// Whether the problem's bias is a second result.
inline bool makes_bias_gradient(const Problem& problem) {
  return problem.dir == Direction::bwd_weight && problem.epilogue.bias;
}

/// The bias's gradient, as a contraction in which every element of a is `one`.
Contraction bias_gradient_of(const Problem& problem, const Operands& operands, void* one);

/// The epilogue of a lowered problem that is not a bwd_weight.
EpiloguePass epilogue_of(const Problem& problem, const Operands& operands);

}  // namespace convrig::check
