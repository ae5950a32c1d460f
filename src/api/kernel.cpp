#include "api/kernel.h"

namespace convrig::api {

void kernel(KernelRequest request, const std::function<void()>& ready, const kernel_files::Save& save,
            Messages& messages) {
  request.trials.python = request.sources.python;
  const Workload workload = load_workload(request.sources, messages);
  ready();
  kernel_files::make_files(workload, request.trials, save, messages);
}

}  // namespace convrig::api
