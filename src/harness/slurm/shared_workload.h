#pragma once

#include <string>

#include "core/selection.h"

// A job array's workload is fixed when it is submitted: its source may be stdin, or change while the tasks wait, and
// tasks that saw different workloads would split them differently.
namespace convrig::slurm {

void save_for_tasks(const Workload& workload, const std::string& store);
/// Throws an Error.
Workload load_for_task(const std::string& store, const Shard& task, Messages& messages);

}  // namespace convrig::slurm
