#include "run/cudnn_search.h"

#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>

#include "core/error.h"
#include "process/channel.h"
#include "process/python.h"

namespace convrig::run {
namespace {

// Where the nvidia-cudnn wheels, which PyTorch depends on, put it. Empty if it is in none of the interpreter's folders.
std::string cudnn_among_packages(const process::Python& python) {
  auto [channel, far_end] = process::Channel::open();
  const process::Child child({.arguments = {python.interpreter(), "-c", "import sys; print(*sys.path[1:], sep='\\n')"},
                              .descriptors = {{STDOUT_FILENO, far_end.number()}}});
  far_end = {};
  const auto deadline = process::Clock::now() + std::chrono::seconds(60);
  for (std::string folder; channel.receive(folder, deadline) == process::Channel::Event::line;) {
    std::error_code ignored;
    std::string path = folder + "/nvidia/cudnn/lib/libcudnn.so.9";
    if (std::filesystem::exists(path, ignored)) return path;
  }
  return "";
}

// The library of this name is only a small front for the rest, and loads nothing until it is called.
bool system_has_cudnn() {
  void* library = ::dlopen("libcudnn.so.9", RTLD_LAZY);
  if (library != nullptr) ::dlclose(library);
  return library != nullptr;
}

}  // namespace

std::string find_cudnn(const std::string& chosen, const std::string& python) {
  if (!chosen.empty()) {
    if (!std::filesystem::exists(chosen)) throw Error("--cudnn is {}, which does not exist", chosen);
    return chosen;
  }
  if (python.empty() && system_has_cudnn()) return "";
  if (!python.empty()) return cudnn_among_packages(process::Python(python));
  try {
    return cudnn_among_packages(process::Python(""));
  } catch (const std::runtime_error&) {
    return "";  // No Python either; the back end will say that it found no cuDNN.
  }
}

}  // namespace convrig::run
