// A sound kernel that misbehaves as $MOODY asks, which a test sets only after the kernel was verified.

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <string_view>
#include <thread>

#include "faults.h"

namespace {

bool is(std::string_view mood) { return std::getenv("MOODY") != nullptr && std::getenv("MOODY") == mood; }

convrig_status list(void*, const convrig_problem* p, convrig_listing* listing, convrig_text*) {
  if (p->dtype == CONVRIG_F32 && p->x.layout == CONVRIG_NHWC) listing->add(listing, "direct", nullptr, 0);
  return CONVRIG_OK;
}

// Slowly, so that ranks which did not wait for each other would all find the cache empty.
void compile_unless_cached() {
  const std::string cached = std::string(std::getenv("HOME")) + "/.cache/convrig/moody";
  if (std::ifstream(cached)) return;
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  std::ofstream(cached) << "code";
  std::cout << "compiled\n" << std::flush;
}

convrig_status build(void*, void*, const convrig_problem*, size_t, convrig_kernel* kernel, convrig_text*) {
  if (is("compiling")) compile_unless_cached();
  kernel->workspace = is("greedy") ? size_t{1} << 55 : faults::kWorkspace;
  return CONVRIG_OK;
}

convrig_status launch(void*, void*, const convrig_problem* p, const convrig_buffers* buffers, convrig_text*) {
  for (const void* buffer : {buffers->x, buffers->w, buffers->y, buffers->workspace}) {
    if (reinterpret_cast<uintptr_t>(buffer) % 256 != 0) std::abort();
  }
  if (is("failing")) return CONVRIG_ERROR;
  const faults::Job job{*p, *buffers, is("wrong") ? faults::Fault::flips_filter : faults::Fault::good};
  for (int64_t i = 0; i < faults::result_of(*p).elements; ++i) faults::compute(job, i);
  auto* y = static_cast<float*>(buffers->y);
  // Only inside PyTorch, where the probes cannot see it.
  const bool hides_nans = is("hiding_nans") && std::string_view(program_invocation_short_name) != "convrig";
  for (int64_t i = 0; i < p->y.elements && p->direction == CONVRIG_FWD && hides_nans; ++i) {
    if (std::isnan(y[i])) y[i] = 0;
  }
  return CONVRIG_OK;
}

}  // namespace

const convrig_backend* convrig_plugin() {
  static const convrig_backend kBackend{.struct_size = sizeof kBackend,
                                        .version = CONVRIG_PLUGIN_VERSION,
                                        .name = "moody",
                                        .device_kind = CONVRIG_CPU,
                                        .list = list,
                                        .launch = launch,
                                        .build = build};
  return &kBackend;
}
