#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "backends/cudnn/configurations.h"
#include "backends/cudnn/graph.h"
#include "backends/cudnn/integer_result.h"
#include "backends/cudnn/parts.h"
#include "backends/support.h"

namespace convrig::backends::cudnn {
namespace {

// No two threads may use one handle at once.
class Handles {
 public:
  ~Handles() {
    for (const auto& [thread, handle] : handles_) api().destroy_handle(handle);
  }

  cudnnHandle_t of_this_thread() {
    {
      const std::lock_guard lock(mutex_);
      if (const auto found = handles_.find(std::this_thread::get_id()); found != handles_.end()) return found->second;
    }
    cudnnHandle_t handle = nullptr;
    require(api().create_handle(&handle));
    const std::lock_guard lock(mutex_);
    return handles_[std::this_thread::get_id()] = handle;
  }

 private:
  std::mutex mutex_;
  std::map<std::thread::id, cudnnHandle_t> handles_;
};

struct State {
  Handles handles;
  // Made first and alone, as cuDNN asks, and only ever used to launch.
  cudnnHandle_t launcher = handles.of_this_thread();
  void* stream = nullptr;
};

struct Kernel {
  Descriptor plan;
  bool writes_floats_for_integers = false;
  std::optional<Descriptor> pack;
  std::array<void*, 6> packed{};
};

using Configurations = std::vector<Configuration>;

convrig_status open(const convrig_device* device, convrig_opened* opened, convrig_text* why) {
  return guarded(why, [&] {
    load_library(device->library_path);
    const size_t version = api().version();
    set_text(opened->library, "cuDNN " + std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) +
                                  "." + std::to_string(version % 100));
    set_text(opened->library_path, library_holding(reinterpret_cast<const void*>(api().version)));
    opened->state = new State;
    warn_of_foreign_parts(reinterpret_cast<const void*>(api().version));
  });
}

void close(void* state) {
  // cuDNN loads some parts only when they are first used.
  warn_of_foreign_parts(reinterpret_cast<const void*>(api().version));
  delete static_cast<State*>(state);
}

convrig_status list(void* state, const convrig_problem* problem, convrig_listing* listing, convrig_text* why) {
  return guarded(why, [&] {
    cudnnHandle_t handle = static_cast<State*>(state)->handles.of_this_thread();
    Configurations all = configurations_of(*problem, handle, listing->exhaustive != 0);
    if (listing->wanted != nullptr && std::ranges::count(all, listing->wanted, &Configuration::name) == 0) {
      if (auto named = configuration_named(*problem, handle, listing->wanted)) all.push_back(*std::move(named));
    }
    // cuDNN has deprecated its promise that a ReLU keeps a NaN, and an engine's own note does not cover it.
    const bool has_relu = problem->activation >= CONVRIG_RELU && problem->activation <= CONVRIG_LEAKY_RELU;
    for (Configuration& one : all) {
      if (has_relu) one.flags |= CONVRIG_LOOSE_NANS;
      listing->add(listing, one.name.c_str(), one.writes_floats_for_integers ? "f32 output" : nullptr, one.flags);
    }
    listing->context = new Configurations(std::move(all));
  });
}

convrig_status build(void* state, void* context, const convrig_problem* /*problem*/, size_t position,
                     convrig_kernel* built, convrig_text* why) {
  return guarded(why, [&] {
    const Configuration& configuration = static_cast<Configurations*>(context)->at(position);
    const Descriptor plan = Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                                .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE,
                                     static_cast<State*>(state)->handles.of_this_thread())
                                .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {configuration.descriptor})
                                .finalize();
    built->workspace = static_cast<size_t>(plan.integer(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE));
    built->handle = new Kernel{plan, configuration.writes_floats_for_integers};
  });
}

convrig_status launch(void* opaque, void* handle, const convrig_problem* problem, const convrig_buffers* buffers,
                      convrig_text* why) {
  return guarded(why, [&] {
    State& state = *static_cast<State*>(opaque);
    Kernel& kernel = *static_cast<Kernel*>(handle);
    if (state.stream != buffers->stream) {
      require(api().set_stream(state.launcher, static_cast<cudaStream_t>(buffers->stream)));
      state.stream = buffers->stream;
    }
    const std::array wanted{buffers->x, buffers->w, buffers->y, buffers->workspace, buffers->bias, buffers->residual};
    if (kernel.packed != wanted) kernel.pack = variant_pack_of(*buffers);
    kernel.packed = wanted;
    require(api().execute(state.launcher, kernel.plan.get(), kernel.pack->get()));
    if (!kernel.writes_floats_for_integers) return;
    const cudaError_t error =
        floats_to_integers(buffers->y, problem->y.elements, static_cast<cudaStream_t>(buffers->stream));
    if (error != cudaSuccess) throw Failure(CONVRIG_ERROR, cudaGetErrorString(error));
  });
}

constexpr convrig_backend kBackend{
    .struct_size = sizeof(convrig_backend),
    .version = CONVRIG_PLUGIN_VERSION,
    .name = "cudnn",
    .device_kind = CONVRIG_CUDA,
    .flags = CONVRIG_PARALLEL_BUILD | CONVRIG_GRAPH_CAPTURE | CONVRIG_EPILOGUES,
    .list = list,
    .launch = launch,
    .open = open,
    .close = close,
    .build = build,
    .release = [](void*, void* handle) { delete static_cast<Kernel*>(handle); },
    .forget = [](void*, void* context) { delete static_cast<Configurations*>(context); },
};

}  // namespace
}  // namespace convrig::backends::cudnn

const convrig_backend* convrig_plugin() { return &convrig::backends::cudnn::kBackend; }
