// One kernel leaves the last of OpenMP's threads rounding upward, and the other fails if any thread does.

#include <omp.h>

#include <cfenv>
#include <initializer_list>

#include "faults.h"

namespace {

convrig_status list(void*, const convrig_problem*, convrig_listing* listing, convrig_text*) {
  for (const char* name : {"careless", "innocent"}) listing->add(listing, name, nullptr, 0);
  return CONVRIG_OK;
}

convrig_status launch(void*, void* position, const convrig_problem* p, const convrig_buffers* buffers, convrig_text*) {
  const faults::Job job{*p, *buffers, faults::Fault::good};
  for (int64_t i = 0; i < faults::result_of(*p).elements; ++i) faults::compute(job, i);
  int rounding_upward = 0;
#pragma omp parallel reduction(+ : rounding_upward)
  {
    rounding_upward = std::fegetround() == FE_UPWARD ? 1 : 0;
    if (position == nullptr && omp_get_thread_num() == omp_get_num_threads() - 1) std::fesetround(FE_UPWARD);
  }
  return rounding_upward == 0 ? CONVRIG_OK : CONVRIG_ERROR;
}

}  // namespace

const convrig_backend* convrig_plugin() {
  static const convrig_backend kBackend{sizeof kBackend, CONVRIG_PLUGIN_VERSION, "rounding", CONVRIG_CPU, 0, list,
                                        launch};
  return &kBackend;
}
