#include "harness/runners/table.h"

#include <algorithm>

#include "harness/runners/amd/ck/runner.h"
#include "harness/runners/amd/miopen/runner.h"
#include "harness/runners/python/runner.h"
#include "runtime/loader/traits.h"
#include "support/paths.h"

namespace convrig::runners {

// Where several could serve an AMD GPU, the first that is installed is the default.
std::span<const Backend> all_backends() {
  static const Backend kBackends[] = {
      {.name = "onednn", .platform = Platform::cpu},
      {.name = "cudnn", .platform = Platform::cuda, .kernels_for_tuning = 6},
      {.name = kNativeBackend, .platform = Platform::cuda, .is_native = true},
      {.name = "miopen",
       .platform = Platform::hip,
       .open = amd::open_miopen,
       .locate = [](const Request&) { return amd::locate(amd::kDriverName); },
       .flags = {{"--driver-path", [](const Request& request) { return !request.amd.driver_path.empty(); }}},
       .has_commands = true},
      {.name = "ck",
       .platform = Platform::hip,
       .open = amd::open_ck,
       .locate = [](const Request&) { return amd::locate(amd::kProfilerName); },
       .flags = {{"--profiler-path", [](const Request& request) { return !request.amd.profiler_path.empty(); }},
                 {"--profiler-output", [](const Request& request) { return !request.amd.profiler_output.empty(); }},
                 {"--split-k", [](const Request& request) { return !request.amd.split_k.empty(); }}},
       .has_commands = true},
      {.name = "torch",
       .open = python::open_torch,
       .locate = python::locate_torch,
       .flags = {{"--torch-workers", [](const Request& request) { return request.torch_workers.has_value(); }}}},
  };
  return kBackends;
}

const Backend* find_backend(std::string_view name) {
  const auto backends = all_backends();
  const auto found =
      std::find_if(backends.begin(), backends.end(), [&](const Backend& row) { return row.name == name; });
  return found != backends.end() ? &*found : nullptr;
}

std::vector<std::string> plugins_among(std::vector<std::string> backends) {
  std::erase_if(backends, [](const std::string& name) { return find_backend(name) != nullptr; });
  return backends;
}

std::vector<plugin::PluginFile> plugin_files(Platform platform, const Request& request,
                                             const std::function<bool(const Backend&)>& is_wanted) {
  std::vector<plugin::PluginFile> files;
  std::optional<loader::CudaLibraries> libraries;
  for (const Backend& backend : all_backends()) {
    if (!backend.is_plugin() || backend.platform != platform || (is_wanted && !is_wanted(backend))) continue;
    files.push_back({module_path(backend.name)});
    const auto library = loader::traits_of(backend.name).library;
    if (library == nullptr) continue;
    if (!libraries) libraries = loader::find_cuda_libraries(request.cudnn_path, request.python);
    files.back().library = *libraries.*library;
  }
  return files;
}

}  // namespace convrig::runners
