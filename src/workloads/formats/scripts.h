#pragma once

#include <string>

#include "workloads/formats/format.h"

// Stand-alone Python scripts that build, run and time layers. No text from a source gets into them.
namespace convrig::formats::scripts {

void write_torch(const Workload& workload, WriteContext& writing);
void write_paddle(const Workload& workload, WriteContext& writing);

}  // namespace convrig::formats::scripts
