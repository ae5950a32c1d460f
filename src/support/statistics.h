#pragma once

#include <vector>

namespace convrig {

/// The value below which this fraction of the samples lies, interpolated as NumPy does. There must be a sample.
double quantile(std::vector<double> samples, double fraction);
inline double median(std::vector<double> samples) { return quantile(std::move(samples), 0.5); }

}  // namespace convrig
