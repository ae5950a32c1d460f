#pragma once

#include "workloads/formats/format.h"

// ckProfiler command lines, among whatever else a script or log holds.
namespace convrig::formats::ck {

bool recognises_commands(std::string_view text);
void read_commands(Input& input, ReadContext& reading);
void write_commands(const Workload& workload, WriteContext& writing);

}  // namespace convrig::formats::ck
