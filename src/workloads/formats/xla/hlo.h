#pragma once

#include "workloads/formats/format.h"

// XLA's HLO: whole modules, and the calls to cuDNN or MIOpen that its logs and errors quote.
namespace convrig::formats::xla {

bool recognises_hlo(std::string_view text);
void read_hlo(Input& input, ReadContext& reading);

}  // namespace convrig::formats::xla
