// The library's C functions, which python/convrig/dispatch.py calls.

#include <pthread.h>

#include <cstdio>
#include <mutex>
#include <vector>

#include "runtime/dispatch/router.h"
#include "support/text.h"

#define CONVRIG_EXPORTED extern "C" __attribute__((visibility("default")))

namespace convrig::dispatch {
namespace {

std::atomic<Router*> active_router = nullptr;
std::atomic<bool> has_served = false;
std::atomic<bool> is_spoilt_by_fork = false;

template <bool kBackward>
void boxed_kernel(uint64_t* stack, uint64_t /*arguments*/, uint64_t result_count) {
  torch::Call call(stack, kBackward);
  Router* router = is_spoilt_by_fork || PythonKernel::is_running() ? nullptr : active_router.load();
  if (!has_served) has_served = true;
  torch::Results results = router != nullptr ? router->serve(call) : call.stock(call.mask);
  for (size_t i = 0; i < result_count; ++i) stack[i] = reinterpret_cast<uint64_t>(results[i].release());
}

void prepare_once() {
  static std::once_flag once;
  std::call_once(once, [] {
    torch::bind();
    // Our locks, OpenMP's threads and CUDA's contexts do not survive a fork.
    ::pthread_atfork(nullptr, nullptr, [] { is_spoilt_by_fork = has_served.load(); });
  });
}

const char* kept(std::string text) {
  thread_local std::string last;
  last = std::move(text);
  return last.c_str();
}

// The text of an error, or null.
template <typename Work>
const char* error_of(const Work& work) {
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    return kept(error.what());
  }
}

}  // namespace

/// Returns an error's text, or null. A router is never freed, since threads and CUDA graphs may still use its kernels.
CONVRIG_EXPORTED const char* convrig_open_router(const char* plan, const char* folder, bool check, bool quiet,
                                                 Router** router) {
  const auto sink = [quiet](const std::string& line) {
    if (!quiet) std::fputs(("convrig: " + line + '\n').c_str(), stderr);
  };
  return error_of([&] { *router = new Router(plan::read_plan(plan), folder, check, sink); });
}

/// Turns a router on or off; the latest that is on serves. Returns why PyTorch cannot be hooked, or null.
/// The list is kept here, since a process may have loaded python/convrig twice: for `convrig apply`, and for itself.
CONVRIG_EXPORTED const char* convrig_use_router(Router* router, bool is_on) {
  static auto& in_use = *new std::vector<Router*>;
  static std::mutex mutex;
  return error_of([&] {
    prepare_once();
    const std::lock_guard lock(mutex);
    std::erase(in_use, router);
    if (router != nullptr && is_on) in_use.push_back(router);
    if (in_use.empty()) torch::restore_kernels();
    if (!in_use.empty() && active_router == nullptr) torch::override_kernels(boxed_kernel<false>, boxed_kernel<true>);
    active_router = in_use.empty() ? nullptr : in_use.back();
  });
}

CONVRIG_EXPORTED void convrig_set_python_caller(PythonKernel::Caller caller) { PythonKernel::set_caller(caller); }

/// The lines that sum up the tallies in a folder.
CONVRIG_EXPORTED const char* convrig_summarise(const char* folder, const char* cure) {
  const char* text = nullptr;
  const char* error = error_of([&] { text = kept(join(plan::read_totals(folder).describe(cure), "\n")); });
  return error != nullptr ? error : text;
}

}  // namespace convrig::dispatch
