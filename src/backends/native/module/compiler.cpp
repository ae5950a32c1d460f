#include "backends/native/module/compiler.h"

#include <memory>

#include "backends/support.h"

namespace convrig::backends::native {
namespace {

void* open_nvrtc(const char* path) {
  if (path != nullptr) {
    // NVRTC looks for its other half by name, which fails in a folder that the loader doesn't search.
    std::error_code ignored;
    for (const auto& file : std::filesystem::directory_iterator(std::filesystem::path(path).parent_path(), ignored)) {
      if (file.path().filename().string().starts_with("libnvrtc-builtins.so."))
        ::dlopen(file.path().c_str(), RTLD_LAZY);
    }
    return ::dlopen(path, RTLD_LAZY);
  }
  void* library = ::dlopen("libnvrtc.so.13", RTLD_LAZY);
  return library != nullptr ? library : ::dlopen("libnvrtc.so.12", RTLD_LAZY);
}

}  // namespace

Compiler::Compiler(const char* path) {
  void* library = open_nvrtc(path);
  if (library == nullptr) {
    throw Failure(CONVRIG_UNSUPPORTED,
                  std::string(::dlerror()) +
                      "; the native kernels need NVRTC 12 or 13, from the CUDA toolkit or from the "
                      "PyTorch of --python PROGRAM");
  }
  find_function(library, "nvrtcVersion", version_);
  find_function(library, "nvrtcGetErrorString", status_name_);
  find_function(library, "nvrtcCreateProgram", create_);
  find_function(library, "nvrtcDestroyProgram", destroy_);
  find_function(library, "nvrtcCompileProgram", compile_);
  find_function(library, "nvrtcGetProgramLogSize", log_size_);
  find_function(library, "nvrtcGetProgramLog", log_);
  find_function(library, "nvrtcGetCUBINSize", code_size_);
  find_function(library, "nvrtcGetCUBIN", code_);
}

std::string Compiler::version() const {
  int major = 0;
  int minor = 0;
  version_(&major, &minor);
  return "NVRTC " + std::to_string(major) + "." + std::to_string(minor);
}

std::string Compiler::library_path() const { return library_holding(reinterpret_cast<const void*>(version_)); }

std::string Compiler::compile(const std::string& source, int capability) const {
  const auto require = [this](nvrtcResult status) {
    if (status != NVRTC_SUCCESS) throw Failure(CONVRIG_ERROR, status_name_(status));
  };
  nvrtcProgram program = nullptr;
  require(create_(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(destroy_)> owner(&program, destroy_);

  // Only sm_90a has wgmma.
  const std::string architecture =
      "--gpu-architecture=sm_" + std::to_string(capability) + (capability == 90 ? "a" : "");
  const char* options[] = {architecture.c_str(), "--std=c++17", "--disable-warnings"};
  size_t size = 0;
  if (const nvrtcResult status = compile_(program, std::size(options), options); status != NVRTC_SUCCESS) {
    require(log_size_(program, &size));
    std::string log(size, '\0');
    require(log_(program, log.data()));
    throw Failure(CONVRIG_ERROR, std::string(status_name_(status)) + ": " + log.substr(0, log.find('\n')));
  }
  require(code_size_(program, &size));
  std::string code(size, '\0');
  require(code_(program, code.data()));
  return code;
}

}  // namespace convrig::backends::native
