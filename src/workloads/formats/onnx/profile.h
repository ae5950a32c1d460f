#pragma once

#include "workloads/formats/format.h"

// ONNX Runtime's profiles. They have the real sizes, and their model has all else.
namespace convrig::formats::onnx {

bool recognises_profile(std::string_view text);
void read_profile(Input& input, ReadContext& reading);

}  // namespace convrig::formats::onnx
