#pragma once

#include <array>
#include <vector>

#include "core/operands.h"

// Which outputs of a lowered problem an element of an input is a term of.
namespace convrig::check {

/// An element's index along each Dimension.
using Place = std::array<int64_t, kDimensions>;

int64_t offset_of(const Tensor& tensor, const Place& place);

/// The element about this share of the way along each dimension, or the next that no stride skips.
Place used_place(const Problem& problem, Role role, double share);

struct Reach {
  std::vector<int64_t> offsets;  ///< In the result: all of them, or an even sample.
  int64_t outputs = 0;           ///< How many there are. For the filter's elements, only how many were looked at.
};

Reach reach_of(const Problem& problem, Role role, const std::vector<Place>& places, int64_t most_offsets);

}  // namespace convrig::check
