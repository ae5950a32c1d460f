#include "support/statistics.h"

#include <algorithm>
#include <cmath>

namespace convrig {

double quantile(std::vector<double> samples, double fraction) {
  std::sort(samples.begin(), samples.end());
  const double position = fraction * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(samples.at(below), samples[std::min(below + 1, samples.size() - 1)],
                   position - std::floor(position));
}

}  // namespace convrig
