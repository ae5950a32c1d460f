#pragma once

#include "harness/runners/table.h"

namespace convrig::runners::python {

/// The layer as PyTorch itself runs it, on our data and judged by our reference.
std::unique_ptr<Runner> open_torch(const OpenContext& context);
/// The functions of a Python file, or its KernelBench solution.
std::unique_ptr<Runner> open_plugin(const OpenContext& context, const std::string& path);
/// Says which PyTorch that would be, or throws why there is none.
std::string locate_torch(const Request& request);

}  // namespace convrig::runners::python
