#pragma once

#include "workloads/formats/format.h"

// ck-json: the configurations that CK's convert_pytorch_to_ck.py writes and its run_ck_profiler.py runs.
namespace convrig::formats::ck {

bool recognises_json(std::string_view text);
void read_json(Input& input, ReadContext& reading);
void write_json(const Workload& workload, WriteContext& writing);

}  // namespace convrig::formats::ck
