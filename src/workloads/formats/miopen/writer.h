#pragma once

#include <string>
#include <vector>

#include "workloads/formats/format.h"

namespace convrig::formats::miopen {

/// The driver's arguments for one problem, from BASE to -F, in the order of MIOpen's own log. A 1D problem becomes 2D.
/// Throws a Refusal for a problem that the driver cannot state.
std::vector<std::string> driver_arguments(const Problem& problem);

void write(const Workload& workload, WriteContext& writing);
void write_shape_csv(const Workload& workload, WriteContext& writing);

}  // namespace convrig::formats::miopen
