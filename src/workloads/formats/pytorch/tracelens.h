#pragma once

#include "workloads/formats/format.h"

// The CONV_fwd and CONV_bwd tables of TraceLens's reports.
namespace convrig::formats::pytorch {

bool recognises_tracelens(std::string_view text);
void read_tracelens(Input& input, ReadContext& reading);

}  // namespace convrig::formats::pytorch
