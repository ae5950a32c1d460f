#pragma once

#include "workloads/formats/format.h"

// ONNX models. The program convrig-onnx reads them; see reader/.
namespace convrig::formats::onnx {

bool recognises(std::string_view text);
void read(Input& input, ReadContext& reading);

}  // namespace convrig::formats::onnx
