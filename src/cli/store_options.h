#pragma once

#include <memory>
#include <optional>

#include "cli/options.h"
#include "harness/slurm/job_array.h"
#include "results/store/store.h"

namespace convrig::cli {

/// --db, resuming and --slurm, the same in every command that has them. The command must also take --shard.
class StoreOptions {
 public:
  void declare(Options& options);
  /// Only --slurm and its own options, for a command that keeps its results elsewhere.
  void declare_slurm(Options& options);

  /// The command is to call submit(), and do no work itself.
  bool submits() const { return array_ && !task_; }
  /// Prints the number of the job that ends last, and returns the exit status. `folder_without_db` is where scripts and
  /// logs go for a command that is of use without --db. `prepare` is as in slurm::JobArray.
  int submit(Messages& messages, const std::string& folder_without_db = "",
             const std::function<void()>& prepare = {}) const;
  /// Which task of a job array this process is.
  const std::optional<Shard>& task() const { return task_; }

  /// The value of --db.
  const std::string& path() const { return path_; }
  /// Null without --db. In a task, it is the task's own store, which looks in the whole one too.
  std::unique_ptr<store::Store> open() const;

 private:
  std::string path_;
  store::Reuse reuse_;
  std::optional<slurm::ArraySize> array_;
  std::vector<std::string> task_options_;
  std::optional<std::vector<std::string>> merge_options_;
  std::optional<Shard> task_;
};

}  // namespace convrig::cli
