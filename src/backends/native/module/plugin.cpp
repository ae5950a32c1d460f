#include "backends/native/module/code_cache.h"
#include "backends/native/module/compiler.h"
#include "backends/native/module/driver.h"
#include "backends/native/plans/listing.h"
#include "backends/native/plans/templates.h"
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
    return driver.load(cache.get(key, [&] { return compiler.compile(source, driver.capability()); }));
  }

  Driver driver;
  Compiler compiler;
  CodeCache cache{cache_folder() / "kernels", kMostCachedKernels};
};

struct Kernel {
  const Program& program;
  Driver::Module module;
  CUfunction convolve = nullptr;
  CUfunction sum = nullptr;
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
  return guarded(why, [&] { list_programs(*problem, static_cast<State*>(state)->driver.gpu(), *listing); });
}

convrig_status build(void* opaque, void* context, const convrig_problem* /*problem*/, size_t position,
                     convrig_kernel* built, convrig_text* why) {
  return guarded(why, [&] {
    const State& state = *static_cast<State*>(opaque);
    const Driver& driver = state.driver;
    const Program& program = listed_program(context, position);
    Kernel kernel{program, state.load(source_of(program, templates::kPrimitives))};
    kernel.convolve = driver.function(kernel.module, "convolve", program.convolve);
    if (program.sum.blocks > 0) kernel.sum = driver.function(kernel.module, "add_partial_sums", program.sum);
    built->workspace = program.workspace;
    built->handle = new Kernel(std::move(kernel));
  });
}

convrig_status launch(void* state, void* handle, const convrig_problem* problem, const convrig_buffers* buffers,
                      convrig_text* why) {
  return guarded(why, [&] {
    const Driver& driver = static_cast<State*>(state)->driver;
    const Kernel& kernel = *static_cast<Kernel*>(handle);
    auto [first, second, result] = operands_of(problem->direction, *buffers);
    void* workspace = buffers->workspace;
    void* arguments[] = {&first, &second, kernel.sum != nullptr ? &workspace : &result};
    driver.launch(kernel.convolve, kernel.program.convolve, arguments, buffers->stream, false);
    void* sum_arguments[] = {&workspace, &result};
    if (kernel.sum != nullptr) driver.launch(kernel.sum, kernel.program.sum, sum_arguments, buffers->stream, true);
  });
}

constexpr convrig_backend kBackend{
    .struct_size = sizeof(convrig_backend),
    .version = CONVRIG_PLUGIN_VERSION,
    .name = "native",
    .device_kind = CONVRIG_CUDA,
    .flags = CONVRIG_PARALLEL_BUILD | CONVRIG_GRAPH_CAPTURE | CONVRIG_NO_CONVERSIONS,
    .list = list,
    .launch = launch,
    .open = open,
    .close = [](void* state) { delete static_cast<State*>(state); },
    .build = build,
    .release = [](void*, void* handle) { delete static_cast<Kernel*>(handle); },
    .forget = [](void*, void* context) { forget_programs(context); },
};

}  // namespace
}  // namespace convrig::backends::native

const convrig_backend* convrig_plugin() { return &convrig::backends::native::kBackend; }
