#pragma once

#include <memory>
#include <optional>

#include "harness/slurm/job_array.h"
#include "harness/slurm/slurm.h"
#include "results/store/store.h"

namespace convrig::api {

/// Where a command keeps its results, and how it is spread over a cluster.
struct Storage {
  std::string path;  ///< Of the store; empty for none.
  store::Reuse reuse;
  std::optional<slurm::ArraySize> array;
  std::vector<std::string> command;  ///< What each task of the array runs.
  std::vector<std::string> task_options;
  std::optional<std::vector<std::string>> merge_options;
  std::optional<Shard> task;  ///< Which task of an array this process is.

  /// The command is to be submitted, and not carried out here.
  bool submits() const { return array && !task; }
  /// Returns the job that ends last. `folder_without_store` takes the scripts and logs of a command that is of use
  /// without a store. `prepare` is as in slurm::JobArray.
  slurm::JobId submit(Messages& messages, const std::string& folder_without_store = "",
                      const std::function<void()>& prepare = {}) const;
  /// Null without a path. In a task, it is the task's own store, which looks in the whole one too.
  std::unique_ptr<store::Store> open() const;
};

}  // namespace convrig::api
