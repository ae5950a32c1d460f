#pragma once

#include <memory>

#include "harness/runners/amd/program.h"

namespace convrig::runners::amd {

inline constexpr const char* kDriverName = "MIOpenDriver";

/// MIOpen's solvers, through MIOpenDriver.
std::unique_ptr<ProgramRunner> make_miopen_runner(const Card& card, const Settings& settings, const Options& options);

}  // namespace convrig::runners::amd
