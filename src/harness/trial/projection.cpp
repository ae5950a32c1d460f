#include "harness/trial/projection.h"

#include <algorithm>
#include <vector>

namespace convrig::trial {
namespace {

// The sizes that a slice cuts.
std::vector<double> sizes_of(const Problem& problem) {
  std::vector sizes{static_cast<double>(problem.groups), static_cast<double>(problem.n)};
  for (const Axis& axis : problem.axes) sizes.push_back(static_cast<double>(problem.output(axis)));
  return sizes;
}

}  // namespace

Projection::Projection(const Problem& whole, std::span<const Problem> slices, size_t slice, double on_smaller_us)
    : whole_(whole),
      slice_(slices[slice]),
      smaller_(slices[std::min(slice + 1, slices.size() - 1)]),
      scale_(flops(whole) / flops(slice_)),
      smaller_scale_(flops(whole) / flops(smaller_)),
      on_smaller_us_(on_smaller_us),
      has_larger_slice_(slice > 0),
      has_many_groups_(whole.groups >= 64) {}

// A kernel with a thread for each image takes no longer for more of them. So a size counts only if the time grew by
// more than the other sizes can explain.
double Projection::unproven_scale(double time_us) const {
  constexpr double kClearly = 2;
  const std::vector<double> whole = sizes_of(whole_);
  const std::vector<double> slice = sizes_of(slice_);
  const std::vector<double> smaller = sizes_of(smaller_);
  double scale = 1;
  for (size_t i = 0; i < whole.size(); ++i) {
    const double by_others = smaller_scale_ / scale_ / (slice[i] / smaller[i]);
    if (time_us < kClearly * by_others * on_smaller_us_) scale *= whole[i] / slice[i];
  }
  return scale;
}

// A short time may be all latency, and scaling that up can overstate the whole a hundredfold. Not so with many groups,
// where a slice has fewer launches too.
bool Projection::needs_larger_slice(double time_us) const {
  constexpr double kShortUs = 500;
  return has_larger_slice_ && !has_many_groups_ && time_us < kShortUs;
}

// Two times tell the part that does not grow with the problem.
double Projection::likely_us(double time_us) const {
  if (on_smaller_us_ == 0) return most_us(time_us);
  const double growth = (1 - 1 / scale_) / (1 / scale_ - 1 / smaller_scale_);
  return std::clamp(time_us + (time_us - on_smaller_us_) * growth, time_us, most_us(time_us));
}

double Projection::least_us(double time_us) const {
  constexpr double kNoise = 1.25;
  // A slice may not fill a device, so in general the whole is only known to be no quicker than its part.
  double least = time_us;
  // A time that has grown this much will go on growing. Its last wave of blocks may be nearly empty, though.
  constexpr double kClearGrowth = 3;
  constexpr double kWaves = 2;
  if (has_grown(time_us / kClearGrowth)) least = std::max(least, likely_us(time_us) / unproven_scale(time_us) / kWaves);
  // Small groups have no large filter to prepare and no long sum to wait for. So a long time is either work, or a
  // launch for each group, which cannot win.
  constexpr double kLongUs = 250;
  constexpr double kLeastShareOfDevice = 1.0 / 16;
  if (has_many_groups_ && time_us > kLongUs) least = std::max(least, likely_us(time_us) * kLeastShareOfDevice);
  return least / kNoise;
}

}  // namespace convrig::trial
