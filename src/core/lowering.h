#pragma once

#include <optional>

#include "core/problem.h"

// Equivalent forms of a problem: the same arithmetic on the same memory, for a tool that cannot state the original.
namespace convrig {

/// A 1D problem as 2D with a height of 1. Any other is returned as it is.
Problem with_two_axes_or_more(Problem problem);

/// The ordinary convolution that computes a transposed layer: input and output change places, and so do fwd and
/// bwd_data. Any other is returned as it is. Throws a Refusal where that would need a negative pad.
Problem without_transposition(const Problem& problem);

/// The problem with pad_end = pad_begin, if that changes no output: the end's pad matters only through the output size.
std::optional<Problem> with_symmetric_pad(const Problem& problem);

}  // namespace convrig
