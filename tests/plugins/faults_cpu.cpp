#include "faults.h"

const convrig_backend* convrig_plugin() {
  static const convrig_backend kBackend = faults::backend(
      CONVRIG_CPU, 0,
      [](void*, void* handle, const convrig_problem* problem, const convrig_buffers* buffers, convrig_text*) {
        const faults::Job job = static_cast<faults::Kernel*>(handle)->job(*problem, *buffers);
        for (int64_t i = 0; i < faults::result_of(*problem).elements; ++i) faults::compute(job, i);
        return CONVRIG_OK;
      });
  return &kBackend;
}
