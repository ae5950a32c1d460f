#pragma once

#include "workloads/formats/format.h"

// StableHLO and MHLO, in their usual form and in MLIR's generic one.
namespace convrig::formats::xla {

bool recognises_stablehlo(std::string_view text);
void read_stablehlo(Input& input, ReadContext& reading);

}  // namespace convrig::formats::xla
