#pragma once

#include "workloads/formats/format.h"

// ck-dataset: the CSV files of CK's convolution tests. They hold sizes alone, which are read as fwd, f32 and nchw.
namespace convrig::formats::ck {

bool recognises_dataset(std::string_view text);
void read_dataset(Input& input, ReadContext& reading);
void write_dataset(const Workload& workload, WriteContext& writing);

}  // namespace convrig::formats::ck
