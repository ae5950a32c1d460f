#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/loader/cuda_libraries.h"

namespace convrig::loader {

/// What is known of a back end beyond what plugin.h can state. The defaults hold for any plug-in.
struct Traits {
  std::string_view name;
  /// Which of NVIDIA's libraries it is told to load, if any.
  std::string CudaLibraries::*library = nullptr;
  /// Of the tensors and the workspace, in bytes.
  int64_t alignment = 256;
  /// Its kernels give the same bits every time.
  bool is_deterministic = false;
  /// It wraps the library that PyTorch uses on this device, which a program can turn off.
  bool is_pytorchs_library = false;
  /// Building a kernel may compile it into a cache.
  bool may_compile = true;
  /// Threads may launch at once, if each has built the kernel for itself.
  bool launches_in_parallel = false;
};

/// The defaults for a name that is none of convrig's own plug-ins.
const Traits& traits_of(std::string_view backend);

}  // namespace convrig::loader
