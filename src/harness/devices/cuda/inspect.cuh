#pragma once

#include "harness/devices/cuda/grid.cuh"
#include "harness/devices/cuda/kernels.h"

namespace convrig::devices::cuda {

// Combines a block's values into `*total`, with one atomic operation a block. Every thread must call it.
template <bool kLargest>
__device__ void combine(uint64_t value, void* total) {
  __shared__ uint64_t of_warp[kThreads / 32];
  const auto both = [](uint64_t a, uint64_t b) { return kLargest ? (a > b ? a : b) : a + b; };
  for (int distance = 16; distance > 0; distance /= 2) value = both(value, __shfl_xor_sync(~0U, value, distance));
  __syncthreads();
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < kThreads / 32; ++warp) value = both(value, of_warp[warp]);
  auto* target = static_cast<unsigned long long*>(total);
  if (value != 0) kLargest ? atomicMax(target, value) : atomicAdd(target, value);
}

// The grid's y is the zone, from `first_zone`.
__global__ void __launch_bounds__(kThreads)
    scan_zones(__grid_constant__ const Zones zones, int first_zone, InspectionResult* inspected) {
  const int zone = first_zone + blockIdx.y;
  const char* data = zones.data[zone];
  uint64_t answer = 0;
  if (zone < zones.guards) {
#pragma unroll 8
    for (int64_t i = first_item(); i < zones.bytes[zone]; i += item_step()) {
      answer |= static_cast<uint8_t>(data[i]) ^ zones.guard_byte;
    }
  } else {
#pragma unroll 4
    for (int64_t i = first_item(); i < (zones.bytes[zone] + 7) / 8; i += item_step()) {
      answer += check::checksum_share(reinterpret_cast<const uint64_t*>(data)[i], i);
    }
  }
  combine<false>(answer, &inspected->of_zone[zone]);
}

template <check::Rule kRule>
__global__ void __launch_bounds__(kThreads) compare(check::Comparison comparison, check::Tally* total) {
  check::Tally tally;
  with_type(comparison.element, [&](auto type) {
    using Type = decltype(type);
    for (int64_t i = first_item(); i < comparison.expected.count; i += item_step()) {
      tally.add(check::is_plain(comparison.expected) ? check::judge_at<Type, kRule, true>(comparison, i)
                                                     : check::judge_at<Type, kRule, false>(comparison, i));
    }
  });
  combine<false>(tally.misses, &total->misses);
  combine<false>(tally.unwritten, &total->unwritten);
  combine<false>(tally.probed, &total->probed);
  combine<false>(tally.digest, &total->digest);
  // An excess is never negative, so the largest has the largest bits.
  combine<true>(same_bits<uint64_t>(tally.excess), &total->excess);
}

void queue_zone_scan(const Zones& zones, InspectionResult* inspected, cudaStream_t stream) {
  const auto scan = [&](int first, int count, int64_t bytes_per_thread) {
    if (count == 0) return;
    const int64_t longest = *std::max_element(zones.bytes + first, zones.bytes + first + count);
    const dim3 grid(blocks_for(longest / bytes_per_thread), static_cast<unsigned>(count));
    scan_zones<<<grid, kThreads, 0, stream>>>(zones, first, inspected);
  };
  scan(0, zones.guards, 16);
  scan(zones.guards, zones.inputs, 64);
}

void queue_comparison(const check::Comparison& comparison, check::Tally* tally, cudaStream_t stream) {
  check::with_rule(comparison.rule, [&](auto rule) {
    compare<decltype(rule)::kValue>
        <<<blocks_for(comparison.expected.count / 4), kThreads, 0, stream>>>(comparison, tally);
  });
}

}  // namespace convrig::devices::cuda
