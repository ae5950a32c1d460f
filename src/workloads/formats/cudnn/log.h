#pragma once

#include "workloads/formats/format.h"

// cuDNN's API log: CUDNN_LOGLEVEL_DBG=3.
namespace convrig::formats::cudnn {

bool recognises(std::string_view text);
void read(Input& input, ReadContext& reading);

}  // namespace convrig::formats::cudnn
