#pragma once

#include <vector>

#include "core/operands.h"
#include "harness/check/contraction.h"

namespace convrig::check {

/// The inputs that play a and b in a direction's contractions.
constexpr Role a_role(Direction dir) { return dir == Direction::bwd_data ? kY : kX; }
constexpr Role b_role(Direction dir) { return dir == Direction::bwd_weight ? kY : kW; }

/// The whole of b, with the column as kOuter and r as kChannel.
Tensor b_by_term(Direction dir, const Operands& operands);

/// The contractions that between them give each element of a lowered problem's result once. There is one, but for a
/// strided bwd_data: that has one for each position within a stride, with just the taps that reach it.
std::vector<Contraction> contractions_of(const Problem& problem, const Operands& operands);

}  // namespace convrig::check
