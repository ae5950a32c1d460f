#pragma once

#include "cli/options.h"
#include "models/session.h"

namespace convrig::cli {

/// The options that `reference` and `target` share.
void declare_sample_options(Options& options, models::SessionOptions& session);
void declare_worker_options(Options& options, models::SessionOptions& session);
/// Throws an Error if one that is required is missing.
void check_session_options(const models::SessionOptions& session);

}  // namespace convrig::cli
