#pragma once

#include "workloads/formats/format.h"

// Lists of MIOpenDriver commands, and the logs of MIOPEN_ENABLE_LOGGING_CMD=1.
namespace convrig::formats::miopen {

bool recognises(std::string_view text);
void read(Input& input, ReadContext& reading);

}  // namespace convrig::formats::miopen
