#pragma once

#include <vector>

#include "core/result.h"

// Whether two times differ by more than noise.
namespace convrig::report {

inline constexpr double kDefaultThreshold = 0.05;

enum class Shift { same, faster, slower, noisy };

/// How `after` stands to `before`. `threshold` is the fraction by which times may differ and still be the same, and
/// `drift` the fraction by which a time can move between two runs for no reason. Without quartiles on both sides, the
/// threshold alone decides.
Shift judge_shift(const Timing& before, const Timing& after, double threshold, double drift = 0);

bool has_quartiles(const Timing& timing);

/// The drift around each of the kernels that both runs measured, given in the order in which they ran. One time's
/// quartiles cannot show it: a neighbour that takes the cache or half a core for a second moves all its samples
/// together.
std::vector<double> estimate_drifts(const std::vector<std::pair<Timing, Timing>>& pairs);

}  // namespace convrig::report
