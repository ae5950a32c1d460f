#include "backends/onednn/kernel.h"
#include "backends/support.h"

namespace convrig::backends::onednn {
namespace {

struct State {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
};

using Implementations = std::vector<Implementation>;

template <typename Work>
convrig_status translated(convrig_text* why, const Work& work) {
  return guarded(why, [&] {
    try {
      work();
    } catch (const dnnl::error& error) {
      const convrig_status status = error.status == dnnl_unimplemented   ? CONVRIG_UNSUPPORTED
                                    : error.status == dnnl_out_of_memory ? CONVRIG_OUT_OF_MEMORY
                                                                         : CONVRIG_ERROR;
      throw Failure(status, std::string("oneDNN ") + error.what());
    }
  });
}

// The width in bits of the vectors that an implementation's name tells of; 0 for one that adapts, such as a GEMM.
int vector_bits(const std::string& name) {
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  return has(":avx512") || has(":avx10") ? 512 : has(":avx") ? 256 : has(":sse") ? 128 : 0;
}

uint32_t flags_of(const Implementation& one, const Implementation& first) {
  // oneDNN's manual promises nothing for a NaN in an input, and its fused ReLU does turn one into 0.
  uint32_t flags = CONVRIG_LOOSE_NANS;
  if (one.is_reference) flags |= CONVRIG_LAST_RESORT;
  if (vector_bits(one.name) != 0 && vector_bits(one.name) < vector_bits(first.name)) flags |= CONVRIG_OLDER_ISA;
  return flags;
}

convrig_status open(const convrig_device* /*device*/, convrig_opened* opened, convrig_text* why) {
  return translated(why, [&] {
    // Each kernel is built once, so a cache would only make memory grow.
    dnnl::set_primitive_cache_capacity(0);
    const dnnl_version_t& version = *dnnl_version();
    set_text(opened->library, "oneDNN " + std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
                                  std::to_string(version.patch));
    set_text(opened->library_path, library_holding(&version));
    opened->state = new State;
  });
}

convrig_status list(void* state, const convrig_problem* problem, convrig_listing* listing, convrig_text* why) {
  return translated(why, [&] {
    Implementations all = implementations_of(*problem, static_cast<State*>(state)->engine);
    if (all.empty()) throw Failure(CONVRIG_UNSUPPORTED, "oneDNN has no implementation for it on this CPU");
    for (const Implementation& one : all) {
      listing->add(listing, one.name.c_str(), one.ran_as.empty() ? nullptr : one.ran_as.c_str(),
                   flags_of(one, all.front()));
    }
    listing->context = new Implementations(std::move(all));
  });
}

convrig_status build(void* state, void* context, const convrig_problem* problem, size_t position, convrig_kernel* built,
                     convrig_text* why) {
  return translated(why, [&] {
    auto* kernel =
        new Kernel(*problem, static_cast<Implementations*>(context)->at(position), static_cast<State*>(state)->engine);
    built->handle = kernel;
    built->workspace = kernel->workspace();
  });
}

convrig_status launch(void* /*state*/, void* handle, const convrig_problem* /*problem*/, const convrig_buffers* buffers,
                      convrig_text* why) {
  return translated(why, [&] { static_cast<Kernel*>(handle)->launch(*buffers); });
}

constexpr convrig_backend kBackend{
    .struct_size = sizeof(convrig_backend),
    .version = CONVRIG_PLUGIN_VERSION,
    .name = "onednn",
    .device_kind = CONVRIG_CPU,
    .flags = CONVRIG_EPILOGUES,
    .list = list,
    .launch = launch,
    .open = open,
    .close = [](void* state) { delete static_cast<State*>(state); },
    .build = build,
    .release = [](void*, void* handle) { delete static_cast<Kernel*>(handle); },
    .forget = [](void*, void* context) { delete static_cast<Implementations*>(context); },
};

}  // namespace
}  // namespace convrig::backends::onednn

const convrig_backend* convrig_plugin() { return &convrig::backends::onednn::kBackend; }
