#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/selection.h"
#include "support/messages.h"

namespace convrig::slurm {

struct ArraySize {
  int64_t tasks = 1;
  std::optional<int64_t> at_once;
};

/// Reads "N" or "N%M". Throws an Error.
ArraySize parse_array_size(std::string_view text);

/// A command of ours, to be run in parts. Each task is that command line with `--shard I/N`, `--slurm-task I/N` and
/// `--slurm-submitted TIME` added.
struct JobArray {
  std::vector<std::string> command;
  ArraySize size;
  std::vector<std::string> task_options;  ///< For sbatch.
  std::vector<std::string> merge_options;
  std::string store;   ///< Where the tasks' own stores are merged. With none, there is no merge.
  std::string folder;  ///< For scripts, logs and the tasks' stores.
  /// Called once no earlier job uses the folder or the store, to leave there what the tasks will need.
  std::function<void()> prepare;
};

std::string folder_of(const std::string& store);
/// The store that one task writes, and nobody else.
std::string task_store(const std::string& store, const Shard& task);

/// Submits the array and its merge, and returns the number of the job that ends last. Throws an Error, also if an
/// earlier array of this folder is still queued.
std::string submit(const JobArray& array, Messages& messages);

}  // namespace convrig::slurm
