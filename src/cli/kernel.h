#pragma once

#include "cli/options.h"

namespace convrig::cli {

std::unique_ptr<Command> make_kernel();

}  // namespace convrig::cli
