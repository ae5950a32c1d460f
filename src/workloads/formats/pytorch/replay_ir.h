#pragma once

#include "workloads/formats/format.h"

// TraceLens's replay IR: a list of operations with named arguments, and no nesting.
namespace convrig::formats::pytorch {

bool recognises_replay_ir(std::string_view text);
void read_replay_ir(Input& input, ReadContext& reading);

}  // namespace convrig::formats::pytorch
