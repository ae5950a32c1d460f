#pragma once

#include "workloads/formats/format.h"

// A table with a Shape or Command column of MIOpenDriver commands.
namespace convrig::formats::miopen {

bool recognises_shape_csv(std::string_view text);
/// --fwd-only and its kin set the direction here, as in CK's run_conv_profiler.py.
void read_shape_csv(Input& input, ReadContext& reading);

}  // namespace convrig::formats::miopen
