#pragma once

#include "cli/options.h"
#include "models/session.h"

namespace convrig::cli {

/// The options that `reference` and `target` share.
void declare_sample_options(Options& options, models::SessionOptions& session);
void declare_worker_options(Options& options, models::SessionOptions& session);

}  // namespace convrig::cli
