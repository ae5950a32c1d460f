#include "api/run.h"

#include "harness/slurm/shared_workload.h"
#include "harness/sweep/dry_run.h"

namespace convrig::api {
namespace {

Workload prepare_run(RunRequest& request, Messages& messages) {
  const Storage& storage = request.storage;
  keep_what_solutions_compute(request.sources, request.trials.plugins);
  Workload workload = storage.task ? slurm::load_for_task(storage.path, *storage.task, messages)
                                   : load_workload(request.sources, messages);
  request.trials.python = request.sources.python;
  request.trials.kernelbench_problems = kernelbench_problems(workload, request.sources);
  request.trials.problems = std::ssize(workload.entries());
  return workload;
}

}  // namespace

void run(RunRequest request, const RunCallbacks& callbacks, Messages& messages) {
  const Workload workload = prepare_run(request, messages);
  const std::unique_ptr<store::Store> store = request.storage.open();
  std::vector<sweep::DevicePlan> devices = sweep::plan_devices(request.trials, messages);
  callbacks.ready();
  const auto begin = [&](const sweep::SweepStart& start) { callbacks.begin(workload, start); };
  sweep::supervise({workload, std::move(devices), request.trials.settings, store.get(), begin, callbacks.show},
                   messages);
  if (store != nullptr && store->narrowed_count() > 0) {
    messages.warn(
        fmt::format("on {}, reports of {} now show this narrower run in place of an earlier one that tried or checked "
                    "more kernels; "
                    "that run's command brings its results back at once, and another --db keeps the two apart",
                    counted(store->narrowed_count(), "problem"), request.storage.path));
  }
}

std::string dry_run(RunRequest request, Messages& messages) {
  const Workload workload = prepare_run(request, messages);
  return sweep::dry_run(workload, request.trials, messages);
}

slurm::JobId submit_run(RunRequest request, Messages& messages) {
  const Workload workload = prepare_run(request, messages);
  return request.storage.submit(messages, "", [&] { slurm::save_for_tasks(workload, request.storage.path); });
}

}  // namespace convrig::api
