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

enum Role { kX, kW, kY, kBias, kResidual, kRoles };

constexpr Role result_role(Direction dir) { return dir == Direction::fwd ? kY : dir == Direction::bwd_data ? kX : kW; }

/// The tensor whose channels a lowered problem's bias follows.
inline Role epilogue_role(const Problem& problem) { return problem.epilogue.on_input ? kX : kY; }

/// A lowered problem's tensors. A bias or a residual that it lacks has no elements.
using Operands = std::array<Tensor, kRoles>;

/// Their sizes, strides and element types, as yet without memory.
Operands operands_of(const Problem& problem);

}  // namespace convrig
