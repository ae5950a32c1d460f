#include "api/storage.h"

#include "support/error.h"

namespace convrig::api {

slurm::JobId Storage::submit(Messages& messages, const std::string& folder_without_store,
                             const std::function<void()>& prepare) const {
  if (path.empty() && folder_without_store.empty()) throw Error("--slurm needs --db FILE, to hold the tasks' results");
  return slurm::submit({.command = command,
                        .size = *array,
                        .task_options = task_options,
                        .merge_options = merge_options.value_or(task_options),
                        .store = path,
                        .folder = path.empty() ? folder_without_store : slurm::folder_of(path),
                        .prepare = prepare},
                       messages);
}

std::unique_ptr<store::Store> Storage::open() const {
  if (!array && (merge_options || !task_options.empty())) throw Error("sbatch options need --slurm N");
  if (path.empty() && (reuse.rerun || reuse.retry_failed)) throw Error("--rerun and --retry-failed need --db FILE");
  if (path.empty()) return nullptr;
  if (!task) return std::make_unique<store::Store>(path, reuse);
  store::Reuse with_whole = reuse;
  with_whole.earlier_store = path;
  return std::make_unique<store::Store>(slurm::task_store(path, *task), with_whole);
}

}  // namespace convrig::api
