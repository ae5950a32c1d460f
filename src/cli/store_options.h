#pragma once

#include "api/storage.h"
#include "cli/options.h"

namespace convrig::cli {

/// --db, resuming and --slurm, the same in every command that has them. The command must also take --shard.
void declare_store_options(Options& options, api::Storage& storage);
/// Only --slurm and its own options, for a command that keeps its results elsewhere.
void declare_slurm_options(Options& options, api::Storage& storage);

/// Prints what a command submitted, and returns the exit status.
int print_job(const slurm::JobId& job, const Messages& messages);

}  // namespace convrig::cli
