// A back end that builds on many threads at once. It lists kernels for any problem, and builds every other one of those
// for f32.

#include <convrig/plugin.h>

#include <atomic>
#include <string>

namespace {

std::atomic<int> alive = 0;

convrig_status list(void*, const convrig_problem*, convrig_listing* listing, convrig_text*) {
  for (int i = 0; i < 12; ++i) listing->add(listing, ("k" + std::to_string(i)).c_str(), nullptr, 0);
  ++alive;
  return CONVRIG_OK;
}

convrig_status build(void*, void*, const convrig_problem* problem, size_t position, convrig_kernel*, convrig_text*) {
  if (problem->dtype != CONVRIG_F32 || position % 2 == 0) return CONVRIG_UNSUPPORTED;
  ++alive;
  return CONVRIG_OK;
}

}  // namespace

/// The listings and kernels that have not been handed back.
extern "C" __attribute__((visibility("default"))) int objects_alive() { return alive; }

const convrig_backend* convrig_plugin() {
  static constexpr convrig_backend kBackend{.struct_size = sizeof kBackend,
                                            .version = CONVRIG_PLUGIN_VERSION,
                                            .name = "parallel",
                                            .device_kind = CONVRIG_CPU,
                                            .flags = CONVRIG_PARALLEL_BUILD,
                                            .list = list,
                                            .launch = [](void*, void*, const convrig_problem*, const convrig_buffers*,
                                                         convrig_text*) { return CONVRIG_ERROR; },
                                            .build = build,
                                            .release = [](void*, void*) { --alive; },
                                            .forget = [](void*, void*) { --alive; }};
  return &kBackend;
}
