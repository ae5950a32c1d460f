#pragma once

#include <functional>

#include "core/problem.h"

namespace convrig::shrink {

/// The three tensors' elements together.
int64_t total_elements(const Problem& problem);

/// A problem that `still_fails` accepts, from which no single step leads to a smaller or plainer one that it accepts.
/// Direction and dtype are kept. Only valid problems are tried, and each once. `start` is taken to fail, and the last
/// problem accepted is always the smallest so far.
Problem minimise(Problem start, const std::function<bool(const Problem&)>& still_fails);

}  // namespace convrig::shrink
