#pragma once

#include "cli/options.h"
#include "workloads/zoo/grid.h"

namespace convrig::cli {

/// A comma list of sizes, each at least 1.
void declare_sizes(Options& options, const std::string& name, std::vector<int64_t>& sizes, const std::string& help);

/// The size of a model's input, but for the batch: --channels, --height and their kin.
void declare_grid_options(Options& options, zoo::Grid& grid);
/// Offers the built-in models' names for the option that was declared last.
void suggest_models(Options& options);

}  // namespace convrig::cli
