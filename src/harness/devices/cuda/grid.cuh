#pragma once

#include <algorithm>
#include <cstdint>

namespace convrig::devices::cuda {

constexpr int kThreads = 256;

inline int64_t pieces_of(int64_t count, int64_t size) { return (count + size - 1) / size; }

/// Blocks for a kernel that strides over `count` items: enough to fill any GPU.
inline unsigned blocks_for(int64_t count) {
  return static_cast<unsigned>(std::clamp<int64_t>(pieces_of(count, kThreads), 1, 2048));
}

__device__ inline int64_t first_item() { return static_cast<int64_t>(blockIdx.x) * kThreads + threadIdx.x; }
__device__ inline int64_t item_step() { return static_cast<int64_t>(gridDim.x) * kThreads; }

}  // namespace convrig::devices::cuda
