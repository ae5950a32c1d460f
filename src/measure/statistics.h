#pragma once

#include <vector>

#include "core/result.h"

namespace convrig::measure {

/// The value below which this fraction of the samples lies, interpolated as NumPy does. There must be a sample.
double quantile(std::vector<double> samples, double fraction);
inline double median(std::vector<double> samples) { return quantile(std::move(samples), 0.5); }

/// The median and quartiles of times in microseconds. There must be a sample.
Timing summarise(const std::vector<double>& samples_us);

}  // namespace convrig::measure
