#pragma once

#include "workloads/formats/format.h"

// The logs of ONEDNN_VERBOSE=1, from v0.13 on. Fields come and go between versions, so each is found by its content.
namespace convrig::formats::onednn {

bool recognises_log(std::string_view text);
void read_log(Input& input, ReadContext& reading);

}  // namespace convrig::formats::onednn
