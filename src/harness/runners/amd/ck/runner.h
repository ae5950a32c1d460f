#pragma once

#include <memory>

#include "harness/runners/table.h"

namespace convrig::runners::amd {

inline constexpr const char* kProfilerName = "ckProfiler";

/// Composable Kernel's instances, through ckProfiler.
std::unique_ptr<Runner> open_ck(const OpenContext& context);

}  // namespace convrig::runners::amd
