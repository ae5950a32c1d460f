#pragma once

#include "core/selection.h"
#include "workloads/formats/read_context.h"
#include "workloads/zoo/grid.h"

namespace convrig::api {

/// Where a command's problems come from, and which of them it takes.
struct Sources {
  std::vector<std::string> named;  ///< Files, folders, "-", command lines or built-in models.
  std::vector<std::string> commands;
  int64_t random_count = 0;
  std::optional<int64_t> seed;
  std::string python;
  formats::ReadOptions read;
  zoo::Grid grid;
  Selection selection;
};

/// Throws an Error if a source cannot be read, or if nothing is selected. Only a shard may be empty.
Workload load_workload(const Sources& sources, Messages& messages);

}  // namespace convrig::api
