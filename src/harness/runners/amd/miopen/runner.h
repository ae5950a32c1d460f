#pragma once

#include <memory>

#include "harness/runners/amd/miopen/driver.h"
#include "harness/runners/table.h"

namespace convrig::runners::amd {

/// MIOpen's solvers, through MIOpenDriver.
std::unique_ptr<Runner> open_miopen(const OpenContext& context);

}  // namespace convrig::runners::amd
