// y = w x for one channel and a 1x1 filter. All kernels but the first take their time, and one looks at its threads.

#include <convrig/plugin.h>
#include <sched.h>

#include <chrono>
#include <cstdio>
#include <thread>

namespace {

enum Kind : size_t { quick, endless, counts_cores };
constexpr const char* kNames[] = {"quick", "endless", "counts_cores"};
constexpr int64_t kEndlessFrom = 1 << 20;

convrig_status list(void*, const convrig_problem* p, convrig_listing* listing, convrig_text*) {
  if (p->direction != CONVRIG_FWD || p->dtype != CONVRIG_F32 || p->w.elements != 1 || p->x.elements != p->y.elements)
    return CONVRIG_UNSUPPORTED;
  listing->add(listing, kNames[quick], nullptr, 0);
  listing->add(listing, kNames[endless], nullptr, 0);
  if (listing->exhaustive != 0) listing->add(listing, kNames[counts_cores], nullptr, 0);
  return CONVRIG_OK;
}

convrig_status launch(void*, void* handle, const convrig_problem* p, const convrig_buffers* buffers,
                      convrig_text* why) {
  const auto kind = reinterpret_cast<size_t>(handle);
  if (kind == counts_cores) {
    cpu_set_t cores;
    std::thread([&] { ::sched_getaffinity(0, sizeof cores, &cores); }).join();
    std::snprintf(why->text, sizeof why->text, "a new thread has %d cores", CPU_COUNT(&cores));
    return CONVRIG_ERROR;
  }
  const int64_t outputs = p->y.elements;
  if (kind == endless)
    std::this_thread::sleep_for(std::chrono::microseconds(outputs < kEndlessFrom ? outputs : 1'000 * outputs));
  const float w = *static_cast<const float*>(buffers->w);
  for (int64_t i = 0; i < outputs; ++i)
    static_cast<float*>(buffers->y)[i] = w * static_cast<const float*>(buffers->x)[i];
  return CONVRIG_OK;
}

}  // namespace

const convrig_backend* convrig_plugin() {
  static const convrig_backend kBackend{sizeof kBackend, CONVRIG_PLUGIN_VERSION, "sluggish", CONVRIG_CPU, 0, list,
                                        launch};
  return &kBackend;
}
