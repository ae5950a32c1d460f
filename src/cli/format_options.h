#pragma once

#include "api/convert.h"
#include "cli/options.h"

namespace convrig::cli {

/// --from, and the options of single readers.
void declare_read_options(Options& options, formats::ReadOptions& read);

/// --to, -o and the options of single writers, for every command that writes a workload.
void declare_output_options(Options& options, api::Output& output);
void write_workload_file(const api::WorkloadFile& file);

}  // namespace convrig::cli
