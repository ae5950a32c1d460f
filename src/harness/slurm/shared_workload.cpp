#include "harness/slurm/shared_workload.h"

#include <fstream>

#include "harness/slurm/job_array.h"
#include "results/store/store.h"
#include "support/output_file.h"

namespace convrig::slurm {
namespace {

std::string workload_path(const std::string& store) { return slurm::folder_of(store) + "/workload.jsonl"; }

}  // namespace

void save_for_tasks(const Workload& workload, const std::string& store) {
  std::string text;
  for (const Entry& entry : workload) text += to_json(to_record(entry)) + '\n';
  write_output(workload_path(store), text);
  // So that the merged store has the workload's order, and knows what no task reached.
  store::Store(store).plan(workload.entries());
}

Workload load_for_task(const std::string& store, const Shard& task, Messages& messages) {
  std::ifstream file(workload_path(store));
  Workload workload;
  for (std::string line; std::getline(file, line);) workload.add(entry_from_record(record_from_json(line)));
  if (workload.empty()) throw Error("cannot read {}; every node must see that folder", workload_path(store));
  return select(std::move(workload), {.shard = task}, messages);
}

}  // namespace convrig::slurm
