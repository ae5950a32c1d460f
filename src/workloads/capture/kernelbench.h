#pragma once

#include "workloads/formats/read_context.h"

namespace convrig::capture {

bool is_kernelbench(const formats::ReadOptions& options);

/// Runs each file's model in PyTorch, without data. An entry's origin is its file. A model that is more than
/// convolutions and their epilogues is refused. Throws an Error for a source that is no plain file.
void read_kernelbench(const std::vector<std::string>& paths, const std::string& python, formats::ReadContext& reading);

}  // namespace convrig::capture
