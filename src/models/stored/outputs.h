#pragma once

#include <string_view>
#include <vector>

#include "models/samples/sample.h"
#include "models/samples/tensor.h"

namespace convrig::models {

/// What a model returned, with its lists, tuples and dicts flattened.
using Outputs = std::vector<Tensor>;

/// ".pth" or ".pdout".
std::string_view outputs_extension(Framework framework);
/// Reads what torch.save or paddle.save wrote, without running any of it. Throws a Refusal.
Outputs read_outputs(Framework framework, std::string_view file_content);

}  // namespace convrig::models
