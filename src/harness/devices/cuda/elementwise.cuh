#pragma once

#include "harness/devices/cuda/grid.cuh"
#include "harness/devices/cuda/kernels.h"

namespace convrig::devices::cuda {

__global__ void fill(Tensor tensor, __grid_constant__ const Walk walk, check::Pattern pattern) {
  for (int64_t i = first_item(); i < walk.elements; i += item_step()) {
    const Walk::Offsets offsets = walk.at(i);
    store_value(tensor.data, tensor.element, offsets.own, pattern.at(offsets.other));
  }
}

__global__ void fill_terms(check::TermFill terms, check::Pattern pattern) {
  for (int64_t i = first_item(); i < terms.elements(); i += item_step()) {
    const Walk::Offsets offsets = terms.at(i);
    store_value(terms.b.data, terms.b.element, offsets.own, pattern.at(offsets.other));
  }
}

// A copy as a batch of matrices: `across` is the fastest dimension of the destination, and `down` that of the source.
struct CopyPlan {
  struct Side {
    int64_t size, to_stride, from_stride;
  };

  Walk batches;
  Side across;
  Side down;
  bool transposes;
};

constexpr int kTile = 64;
constexpr int kTileRows = kThreads / kTile;

// Tiles pass through shared memory, so that both reads and writes are coalesced. It is part of a converted kernel's
// time.
template <typename From, typename To>
__global__ void __launch_bounds__(kThreads)
    copy(const typename From::Bits* from, typename To::Bits* to, __grid_constant__ const CopyPlan plan) {
  __shared__ typename To::Bits tile[kTile][kTile + 4 / sizeof(typename To::Bits)];
  const int lane = threadIdx.x % kTile;
  const int row = threadIdx.x / kTile;
  const int64_t tiles_across = (plan.across.size + kTile - 1) / kTile;
  const int64_t tiles = tiles_across * ((plan.down.size + kTile - 1) / kTile);
  for (int64_t i = blockIdx.x; i < tiles * plan.batches.elements; i += gridDim.x) {
    const Walk::Offsets batch = plan.batches.at(i / tiles);
    const int64_t left = i % tiles % tiles_across * kTile;
    const int64_t top = i % tiles / tiles_across * kTile;
    const int width = static_cast<int>(min(plan.across.size - left, int64_t{kTile}));
    const int height = static_cast<int>(min(plan.down.size - top, int64_t{kTile}));
    const auto* source = from + batch.other + left * plan.across.from_stride + top * plan.down.from_stride;
    auto* target = to + batch.own + left * plan.across.to_stride + top * plan.down.to_stride;

    typename From::Bits values[kTile / kTileRows] = {};
#pragma unroll
    for (int j = 0; j < kTile / kTileRows; ++j) {
      const int x = plan.transposes ? row + j * kTileRows : lane;
      const int y = plan.transposes ? lane : row + j * kTileRows;
      if (x < width && y < height) values[j] = source[x * plan.across.from_stride + y * plan.down.from_stride];
    }
    __syncthreads();
#pragma unroll
    for (int j = 0; j < kTile / kTileRows; ++j) {
      auto& slot = plan.transposes ? tile[lane][row + j * kTileRows] : tile[row + j * kTileRows][lane];
      if constexpr (std::is_same_v<From, To>) {
        slot = values[j];
      } else {
        slot = To::write(From::read(values[j]));
      }
    }
    __syncthreads();
#pragma unroll
    for (int y = row; y < kTile; y += kTileRows) {
      if (lane < width && y < height) target[lane * plan.across.to_stride + y * plan.down.to_stride] = tile[y][lane];
    }
  }
}

inline CopyPlan plan_copy(const Tensor& from, const Tensor& to) {
  CopyPlan plan{Walk(to, from.stride), {}, {1, 0, 0}, false};
  Walk& walk = plan.batches;
  const auto take = [&](int i) {
    const CopyPlan::Side side{walk.size[i], walk.own[i], walk.other[i]};
    for (int64_t* values : {walk.size, walk.own, walk.other}) std::copy(values + i + 1, values + walk.rank, values + i);
    --walk.rank;
    walk.elements /= side.size;
    return side;
  };
  plan.across = take(walk.rank - 1);
  if (walk.rank > 0) {
    plan.down = take(static_cast<int>(std::min_element(walk.other, walk.other + walk.rank) - walk.other));
    plan.transposes = plan.down.from_stride < plan.across.from_stride;
  } else if (plan.across.size % kTile == 0) {
    // One long run, folded into rows so that tiles are full.
    plan.down = {plan.across.size / kTile, kTile * plan.across.to_stride, kTile * plan.across.from_stride};
    plan.across.size = kTile;
  }
  return plan;
}

void queue_fill(const Tensor& tensor, const check::Pattern& pattern, cudaStream_t stream) {
  fill<<<blocks_for(tensor.elements()), kThreads, 0, stream>>>(tensor, Walk::logical(tensor), pattern);
}

void queue_fill_terms(const check::TermFill& terms, const check::Pattern& pattern, cudaStream_t stream) {
  fill_terms<<<blocks_for(terms.elements()), kThreads, 0, stream>>>(terms, pattern);
}

template <typename From, typename To>
void queue_copy_as(const Tensor& from, const Tensor& to, cudaStream_t stream) {
  const CopyPlan plan = plan_copy(from, to);
  const int64_t tiles = pieces_of(plan.across.size, kTile) * pieces_of(plan.down.size, kTile) * plan.batches.elements;
  copy<From, To><<<static_cast<unsigned>(std::min<int64_t>(tiles, 1 << 20)), kThreads, 0, stream>>>(
      static_cast<const typename From::Bits*>(from.data), static_cast<typename To::Bits*>(to.data), plan);
}

// The element types are equal, or one of them is f32.
void queue_copy(const Tensor& from, const Tensor& to, cudaStream_t stream) {
  const auto queue = [&](auto type) {
    using Type = decltype(type);
    if (from.element == to.element) return queue_copy_as<Type, Type>(from, to, stream);
    if (from.element == ScalarType::f32) return queue_copy_as<F32, Type>(from, to, stream);
    queue_copy_as<Type, F32>(from, to, stream);
  };
  with_type(from.element == ScalarType::f32 ? to.element : from.element, queue);
}

}  // namespace convrig::devices::cuda
