// Kernels that leave the last of OpenMP's threads rounding upward, each at another moment. All fail if they find that.

#include <omp.h>

#include <cfenv>

#include "faults.h"

namespace {

// The first is the default, and so is sure to be run again for its time.
enum Kind : size_t { late, careless, failing, innocent, in_build };
constexpr const char* kNames[] = {"late", "careless", "failing", "innocent", "in_build"};

bool found_rounding_upward(bool leave_it_so) {
  bool found = false;
#pragma omp parallel reduction(|| : found)
  {
    found = std::fegetround() == FE_UPWARD;
    if (leave_it_so && omp_get_thread_num() == omp_get_num_threads() - 1) std::fesetround(FE_UPWARD);
  }
  return found;
}

convrig_status list(void*, const convrig_problem*, convrig_listing* listing, convrig_text*) {
  for (const char* name : kNames) listing->add(listing, name, nullptr, 0);
  return CONVRIG_OK;
}

convrig_status build(void*, void*, const convrig_problem*, size_t position, convrig_kernel*, convrig_text*) {
  found_rounding_upward(position == in_build);
  return CONVRIG_OK;
}

convrig_status launch(void*, void* handle, const convrig_problem* p, const convrig_buffers* buffers, convrig_text*) {
  const faults::Job job{*p, *buffers, faults::Fault::good};
  for (int64_t i = 0; i < faults::result_of(*p).elements; ++i) faults::compute(job, i);
  static int late_launches = 0;
  const auto kind = reinterpret_cast<size_t>(handle);
  const bool found = found_rounding_upward(kind == late ? ++late_launches > 2 : kind <= failing);
  return kind == failing || (found && kind != late) ? CONVRIG_ERROR : CONVRIG_OK;
}

}  // namespace

const convrig_backend* convrig_plugin() {
  static constexpr convrig_backend kBackend{.struct_size = sizeof kBackend,
                                            .version = CONVRIG_PLUGIN_VERSION,
                                            .name = "rounding",
                                            .device_kind = CONVRIG_CPU,
                                            .list = list,
                                            .launch = launch,
                                            .build = build};
  return &kBackend;
}
