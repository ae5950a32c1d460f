#pragma once

#include "workloads/formats/format.h"

// The JSON of cudnn-frontend's graphs, as ONNX Runtime's errors quote it.
namespace convrig::formats::cudnn {

bool recognises_frontend(std::string_view text);
void read_frontend(Input& input, ReadContext& reading);

}  // namespace convrig::formats::cudnn
