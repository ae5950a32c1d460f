#pragma once

#include "workloads/formats/format.h"

// torch-trace: the profiler's Chrome traces, and execution traces.
namespace convrig::formats::pytorch {

bool recognises_trace(std::string_view text);
void read_trace(Input& input, ReadContext& reading);

}  // namespace convrig::formats::pytorch
