#pragma once

#include <memory>

#include "harness/runners/amd/program.h"

namespace convrig::runners::amd {

inline constexpr const char* kProfilerName = "ckProfiler";

/// Composable Kernel's instances, through ckProfiler.
std::unique_ptr<ProgramRunner> make_ck_runner(const Card& card, const Settings& settings, const Options& options);

}  // namespace convrig::runners::amd
