#pragma once

#include "harness/devices/device.h"

namespace convrig::trial {

/// Smaller problems of the same kind as a lowered one, the largest first: about an 8th and a 128th of it. They have
/// fewer groups, images and positions, and keep two images. A small problem has none.
std::vector<Problem> slices_of(const Problem& problem, const devices::SamplingPolicy& policy);

/// "a slice of 12% of the problem".
std::string describe_slice(const Problem& slice, const Problem& whole);

}  // namespace convrig::trial
