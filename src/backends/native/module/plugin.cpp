#include <algorithm>

#include "backends/native/module/code_cache.h"
#include "backends/native/module/driver.h"
#include "backends/native/module/parallel_compiler.h"
#include "backends/native/plans/listing.h"
#include "backends/support.h"
#include "support/host.h"

namespace convrig::backends::native {
namespace {

using namespace convrig::native;

// About 300 MB.
constexpr size_t kMostCachedKernels = 5000;
constexpr int kOldestCapability = 80;

struct State {
  explicit State(const char* nvrtc) : compiler(nvrtc) {}

  Driver::Module load(const std::string& source) const {
    const std::string key = compiler.version() + " sm_" + std::to_string(driver.capability()) + "\n" + source;
    return driver.load(cache.get(key, [&] { return parallel.compile(source, driver.capability()); }));
  }

  Driver driver;
  Compiler compiler;
  ParallelCompiler parallel{compiler};
  CodeCache cache{cache_folder() / "kernels", kMostCachedKernels};
};

struct Kernel {
  const KernelSource& source;
  Driver::Module module;
  std::vector<CUfunction> functions;  // One for each launch.
};

convrig_status open(const convrig_device* device, convrig_opened* opened, convrig_text* why) {
  return guarded(why, [&] {
    auto state = std::make_unique<State>(device->library_path);
    if (state->driver.capability() < kOldestCapability) {
      throw Failure(CONVRIG_UNSUPPORTED, "the native kernels need a GPU of compute capability 8.0 or later");
    }
    // An NVRTC that doesn't suit this GPU or driver should fail once, here, and not for every kernel.
    state->load("__global__ void nothing() {}");
    set_text(opened->library, "convrig " CONVRIG_VERSION ", " + state->compiler.version());
    set_text(opened->library_path, state->compiler.library_path());
    opened->state = state.release();
  });
}

convrig_status list(void* state, const convrig_problem* problem, convrig_listing* listing, convrig_text* why) {
  return guarded(why, [&] { list_kernels(*problem, static_cast<State*>(state)->driver.gpu(), *listing); });
}

convrig_status build(void* opaque, void* context, const convrig_problem* /*problem*/, size_t position,
                     convrig_kernel* built, convrig_text* why) {
  return guarded(why, [&] {
    const State& state = *static_cast<State*>(opaque);
    const Driver& driver = state.driver;
    const KernelSource& source = listed_kernel(context, position);
    Kernel kernel{source, state.load(text_of(source)), {}};
    for (const Launch& launch : source.launches) kernel.functions.push_back(driver.function(kernel.module, launch));
    built->workspace = source.workspace;
    built->handle = new Kernel(std::move(kernel));
  });
}

convrig_status launch(void* state, void* handle, const convrig_problem* problem, const convrig_buffers* buffers,
                      convrig_text* why) {
  return guarded(why, [&] {
    const Driver& driver = static_cast<State*>(state)->driver;
    const Kernel& kernel = *static_cast<Kernel*>(handle);
    auto operands = operands_of(problem->direction, *buffers);
    std::array<void*, operands.size()> arguments{};
    std::transform(operands.begin(), operands.end(), arguments.begin(), [](void*& operand) { return &operand; });
    for (size_t i = 0; i < kernel.functions.size(); ++i)
      driver.launch(kernel.functions[i], kernel.source.launches[i], arguments.data(), buffers->stream, i > 0);
  });
}

constexpr convrig_backend kBackend{
    .struct_size = sizeof(convrig_backend),
    .version = CONVRIG_PLUGIN_VERSION,
    .name = "native",
    .device_kind = CONVRIG_CUDA,
    .flags = CONVRIG_PARALLEL_BUILD | CONVRIG_GRAPH_CAPTURE | CONVRIG_NO_CONVERSIONS | CONVRIG_EPILOGUES,
    .list = list,
    .launch = launch,
    .open = open,
    .close = [](void* state) { delete static_cast<State*>(state); },
    .build = build,
    .release = [](void*, void* handle) { delete static_cast<Kernel*>(handle); },
    .forget = [](void*, void* context) { forget_kernels(context); },
};

}  // namespace
}  // namespace convrig::backends::native

const convrig_backend* convrig_plugin() { return &convrig::backends::native::kBackend; }
