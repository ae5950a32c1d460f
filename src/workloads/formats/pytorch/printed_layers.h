#pragma once

#include "workloads/formats/format.h"

// Layers as PyTorch prints them or people write them, each followed by its input's sizes.
namespace convrig::formats::pytorch {

bool recognises_layers(std::string_view text);
void read_layers(Input& input, ReadContext& reading);

}  // namespace convrig::formats::pytorch
