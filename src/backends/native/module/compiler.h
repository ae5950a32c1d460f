#pragma once

#include <nvrtc.h>

#include <string>

namespace convrig::backends::native {

/// NVRTC. Any number of threads may compile at once.
class Compiler {
 public:
  /// Loads the file at `path`, or if that is null the system's. Throws a Failure.
  explicit Compiler(const char* path);

  std::string version() const;
  std::string library_path() const;
  /// Machine code for a compute capability such as 90. Throws a Failure with the compiler's first error.
  std::string compile(const std::string& source, int capability) const;

 private:
  decltype(&nvrtcVersion) version_ = nullptr;
  decltype(&nvrtcGetErrorString) status_name_ = nullptr;
  decltype(&nvrtcCreateProgram) create_ = nullptr;
  decltype(&nvrtcDestroyProgram) destroy_ = nullptr;
  decltype(&nvrtcCompileProgram) compile_ = nullptr;
  decltype(&nvrtcGetProgramLogSize) log_size_ = nullptr;
  decltype(&nvrtcGetProgramLog) log_ = nullptr;
  decltype(&nvrtcGetCUBINSize) code_size_ = nullptr;
  decltype(&nvrtcGetCUBIN) code_ = nullptr;
};

}  // namespace convrig::backends::native
