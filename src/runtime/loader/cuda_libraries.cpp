#include "runtime/loader/cuda_libraries.h"

#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>

#include "support/error.h"
#include "support/process/channel.h"
#include "support/process/python.h"

namespace convrig::loader {
namespace {

void take_if_first(std::string& found, const std::string& path) {
  std::error_code ignored;
  if (found.empty() && std::filesystem::exists(path, ignored)) found = path;
}

CudaLibraries among_packages(const process::Python& python) {
  auto [channel, far_end] = process::Channel::open();
  const process::Child child({.arguments = {python.interpreter(), "-c", "import sys; print(*sys.path[1:], sep='\\n')"},
                              .descriptors = {{STDOUT_FILENO, far_end.number()}}});
  far_end = {};
  const auto deadline = process::Clock::now() + std::chrono::seconds(60);
  std::vector<std::string> folders;
  for (std::string folder; channel.receive(folder, deadline) == process::Channel::Event::line;) {
    folders.push_back(folder);
  }
  return cuda_libraries_in(folders);
}

// The library stays loaded, since NVRTC leaks memory when it is unloaded.
bool system_has(const char* name) { return ::dlopen(name, RTLD_LAZY) != nullptr; }

CudaLibraries where_the_system_lacks_them(bool needs_cudnn) {
  needs_cudnn = needs_cudnn && !system_has("libcudnn.so.9");
  const bool needs_nvrtc = !system_has("libnvrtc.so.13") && !system_has("libnvrtc.so.12");
  if (!needs_cudnn && !needs_nvrtc) return {};
  try {
    const CudaLibraries packaged = among_packages(process::Python(""));
    return {needs_cudnn ? packaged.cudnn : "", needs_nvrtc ? packaged.nvrtc : ""};
  } catch (const std::runtime_error&) {
    return {};  // No Python either; each back end will say what it lacks.
  }
}

}  // namespace

CudaLibraries cuda_libraries_in(const std::vector<std::string>& folders) {
  CudaLibraries found;
  for (const std::string& folder : folders) {
    take_if_first(found.cudnn, folder + "/nvidia/cudnn/lib/libcudnn.so.9");
    take_if_first(found.nvrtc, folder + "/nvidia/cu13/lib/libnvrtc.so.13");
    take_if_first(found.nvrtc, folder + "/nvidia/cuda_nvrtc/lib/libnvrtc.so.12");
  }
  return found;
}

void require_chosen_cudnn(const std::string& chosen_cudnn) {
  std::error_code ignored;
  if (!chosen_cudnn.empty() && !std::filesystem::exists(chosen_cudnn, ignored))
    throw Error("--cudnn is {}, which does not exist", chosen_cudnn);
}

CudaLibraries find_cuda_libraries(const std::string& chosen_cudnn, const std::string& python) {
  const bool is_chosen = !chosen_cudnn.empty();
  require_chosen_cudnn(chosen_cudnn);
  CudaLibraries found =
      python.empty() ? where_the_system_lacks_them(!is_chosen) : among_packages(process::Python(python));
  if (is_chosen) found.cudnn = chosen_cudnn;
  return found;
}

}  // namespace convrig::loader
