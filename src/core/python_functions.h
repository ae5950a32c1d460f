#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "core/problem.h"

namespace convrig {

/// The functions of a Python plug-in that can serve the problem, by PyTorch's names and in order of preference.
inline std::vector<std::string> functions_for(const Problem& problem) {
  const std::string forward = fmt::format("conv{}{}d", problem.transposed ? "_transpose" : "", problem.rank());
  if (problem.dir == Direction::fwd || problem.transposed) return {forward};
  return {forward + (problem.dir == Direction::bwd_data ? "_input" : "_weight"), forward};
}

}  // namespace convrig
