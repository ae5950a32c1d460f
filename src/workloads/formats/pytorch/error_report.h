#pragma once

#include "workloads/formats/format.h"

// The script and the ConvolutionParams that PyTorch prints with a cuDNN error.
namespace convrig::formats::pytorch {

bool recognises_error_report(std::string_view text);
void read_error_report(Input& input, ReadContext& reading);

}  // namespace convrig::formats::pytorch
