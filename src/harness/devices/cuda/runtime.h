#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

#include "harness/devices/device.h"

namespace convrig::devices::cuda {

/// Throws DeviceLost: the errors that our own calls can meet are those that a kernel left behind, and those are final.
inline void require(cudaError_t status) {
  if (status != cudaSuccess) throw DeviceLost(std::string("CUDA: ") + cudaGetErrorString(status));
}

template <typename Handle, cudaError_t (*kDestroy)(Handle)>
struct Destroyer {
  void operator()(Handle handle) const { kDestroy(handle); }
};
template <typename Handle, cudaError_t (*kDestroy)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Handle, kDestroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
using GraphExec = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;
using HostMemory = Owned<void*, cudaFreeHost>;

/// Memory that the host and the device both reach, at the same address.
inline HostMemory mapped_memory(size_t bytes) {
  void* memory = nullptr;
  require(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped));
  return HostMemory(memory);
}

}  // namespace convrig::devices::cuda
