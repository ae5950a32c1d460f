#pragma once

#include <string>

#include "workloads/formats/format.h"

// benchdnn's descriptors, batch files and command lines.
namespace convrig::formats::onednn {

bool recognises_benchdnn(std::string_view text);
void read_benchdnn(Input& input, ReadContext& reading);
void write_benchdnn(const Workload& workload, WriteContext& writing);

/// A shell line that runs the problem: "benchdnn --conv --dir=FWD_D ...". Throws a Refusal if benchdnn cannot state it.
std::string benchdnn_command(const Problem& problem);

}  // namespace convrig::formats::onednn
