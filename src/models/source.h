#pragma once

#include <string>

#include "workloads/formats/read_context.h"

namespace convrig::models {

/// Whether the source is a sample or a tree of samples, and no other format was asked for.
bool is_sample_source(const std::string& source, const formats::ReadOptions& options);
/// Lists the convolutions that each sample runs. This executes its model.py: PyTorch's without weights, and Paddle's on
/// the CPU. `python` is as --python gives it. Throws an Error.
void read_samples(const std::string& source, const std::string& python, formats::ReadContext& reading);

}  // namespace convrig::models
