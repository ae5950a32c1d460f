#pragma once

#include <cuda.h>

#include <memory>

#include "backends/native/plans/kernel_source.h"

namespace convrig::backends::native {

/// The CUDA driver, and the device of the current context. Every call may throw a Failure.
class Driver {
 public:
  using Module = std::unique_ptr<CUmod_st, decltype(&cuModuleUnload)>;

  Driver();

  /// The compute capability, such as 90.
  int capability() const { return capability_; }
  convrig::native::Gpu gpu() const { return gpu_; }

  Module load(const std::string& code) const;
  CUfunction function(const Module& module, const convrig::native::Launch& shape) const;
  /// A kernel that `waits_inside` for the one before it is started early, where the GPU can do that.
  void launch(CUfunction function, const convrig::native::Launch& shape, void** arguments, void* stream,
              bool waits_inside) const;

 private:
  void require(CUresult status) const;

  decltype(&cuGetErrorString) status_text_ = nullptr;
  decltype(&cuModuleLoadData) load_ = nullptr;
  decltype(&cuModuleUnload) unload_ = nullptr;
  decltype(&cuModuleGetFunction) find_ = nullptr;
  decltype(&cuFuncSetAttribute) set_attribute_ = nullptr;
  decltype(&cuLaunchKernelEx) launch_ = nullptr;
  int capability_ = 0;
  convrig::native::Gpu gpu_;
};

}  // namespace convrig::backends::native
