#include "api/shrink.h"

#include "api/results_source.h"
#include "harness/shrink/session.h"

namespace convrig::api {

std::vector<report::BugReport> shrink(ShrinkRequest request, const std::function<void()>& ready, Messages& messages) {
  request.trials.python = request.sources.python;
  const std::vector<Outcome> recorded = recorded_outcomes(request.sources.named, messages);
  keep_what_solutions_compute(request.sources, request.trials.plugins);
  const Workload workload = load_workload(request.sources, messages);
  request.trials.kernelbench_problems = kernelbench_problems(workload, request.sources);
  ready();
  return shrink::shrink_all(workload, recorded, request.trials, messages);
}

}  // namespace convrig::api
