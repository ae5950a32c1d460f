#pragma once

#include <array>

#include "core/problem.h"
#include "core/tensor.h"

namespace convrig {

/// The problem as the checker and back ends see it: an ordinary convolution of rank 2 or 3. Throws a Refusal for one
/// that cannot be checked.
Problem lowered(const Problem& problem);

/// Depth, height and width, with an axis of size 1 for each that the problem lacks.
std::array<Axis, kMaxRank> three_axes(const Problem& problem);

enum Role { kX, kW, kY, kRoles };

constexpr Role result_role(Direction dir) { return dir == Direction::fwd ? kY : dir == Direction::bwd_data ? kX : kW; }

/// x, w and y of a lowered problem.
using Operands = std::array<Tensor, kRoles>;

/// Their sizes, strides and element types, as yet without memory.
Operands operands_of(const Problem& problem);

}  // namespace convrig
