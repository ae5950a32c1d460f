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

/// Throws an Error if the file is a plan, whose lines would otherwise pass for damaged records.
void refuse_plan(const std::string& path);
/// Throws an Error if the file has only what `target` wrote. It is for explaining why a file gave nothing.
void refuse_model_results(const std::string& path);

/// A KernelBench solution cannot leave its epilogue out, so with one among the plug-ins, --fused is implied.
void keep_what_solutions_compute(Sources& sources, const std::vector<std::string>& plugins);
/// The entries whose origin is a file that was named with --from kernelbench, and so may be run.
std::vector<Entry> kernelbench_problems(const Workload& workload, const Sources& sources);

}  // namespace convrig::api
