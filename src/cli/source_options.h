#pragma once

#include "api/sources.h"
#include "cli/options.h"

namespace convrig::cli {

/// The sources and selection flags, the same in every command that takes a source.
void declare_source_options(Options& options, api::Sources& sources);

}  // namespace convrig::cli
