#pragma once

#include "harness/devices/cuda/grid.cuh"
#include "harness/devices/cuda/kernels.h"

namespace convrig::devices::cuda {

__device__ unsigned never_written;

__global__ void __launch_bounds__(kThreads) read_all(const uint4* words, int64_t count, int passes) {
  unsigned all = 0;
  for (int pass = 0; pass < passes; ++pass) {
#pragma unroll 4
    for (int64_t i = first_item(); i < count; i += item_step()) {
      const uint4 word = __ldcg(words + i);
      all += word.x ^ word.y ^ word.z ^ word.w;
    }
    asm volatile("" ::: "memory");
  }
  // The memory holds one repeated byte, so this is never true; the compiler cannot know, and keeps the loads.
  if (all != 0) never_written = all;
}

__global__ void nothing() {}

__global__ void spin() {
  constexpr long long kCycles = 500'000;
  const long long start = clock64();
  while (clock64() - start < kCycles) {
  }
}

__global__ void gate(const volatile int* open, volatile int* timed_out) {
  constexpr long long kPatienceCycles = 100'000'000;  // About 50 ms.
  const long long start = clock64();
  while (*open == 0) {
    if (clock64() - start > kPatienceCycles) {
      *timed_out = 1;
      return;
    }
  }
}

void queue_read(const void* data, int64_t bytes, int passes, cudaStream_t stream) {
  read_all<<<blocks_for(bytes / 64), kThreads, 0, stream>>>(static_cast<const uint4*>(data), bytes / 16, passes);
}

void queue_nothing(cudaStream_t stream) { nothing<<<1, 1, 0, stream>>>(); }

void queue_pause(cudaStream_t stream) { spin<<<1, 1, 0, stream>>>(); }

void queue_gate(const volatile int* open, volatile int* timed_out, cudaStream_t stream) {
  gate<<<1, 1, 0, stream>>>(open, timed_out);
}

}  // namespace convrig::devices::cuda
