#pragma once

#include "harness/devices/cuda/grid.cuh"
#include "harness/devices/cuda/kernels.h"

namespace convrig::devices::cuda {

// No epilogue runs on integers.
template <typename Use>
void with_float_type(ScalarType element, const Use& use) {
  if (element == ScalarType::f16) return use(F16{});
  element == ScalarType::bf16 ? use(Bf16{}) : use(F32{});
}

template <typename Type>
__global__ void __launch_bounds__(kThreads) expect_epilogue(check::EpiloguePass pass, check::Expected expected) {
  for (int64_t i = first_item(); i < expected.count; i += item_step())
    check::expect_epilogue_at<Type>(pass, expected, i);
}

// What a thread loads at once.
template <typename Type>
struct alignas(16) Packet {
  static constexpr int kSize = 16 / sizeof(typename Type::Bits);
  typename Type::Bits bits[kSize];
};

template <typename Type>
__global__ void __launch_bounds__(kThreads) apply_epilogue(check::EpiloguePass pass) {
  using Bits = typename Type::Bits;
  constexpr int kSize = Packet<Type>::kSize;
  const check::ChannelMap map = pass.map;
  const auto* bias = static_cast<const Bits*>(pass.bias);
  const auto slope = static_cast<float>(pass.slope);
  const int64_t packets = map.elements / kSize;
  for (int64_t i = first_item(); i < packets; i += item_step()) {
    Packet<Type> packet = static_cast<const Packet<Type>*>(pass.result.data)[i];
    float values[kSize];
#pragma unroll
    for (int j = 0; j < kSize; ++j) values[j] = Type::read(packet.bits[j]);
    if (bias != nullptr) {
      check::ChannelMap::Cursor cursor = map.at(i * kSize);
      const int step = map.inner == 1 ? 1 : 0;
      if (step == 1 ? cursor.in_period + kSize <= map.period : cursor.in_inner + kSize <= map.inner) {
        const Bits* first = bias + cursor.channel();
#pragma unroll
        for (int j = 0; j < kSize; ++j) values[j] += Type::read(first[j * step]);
      } else {
#pragma unroll
        for (int j = 0; j < kSize; ++j, map.advance(cursor)) values[j] += Type::read(bias[cursor.channel()]);
      }
    }
    if (pass.residual != nullptr) {
      packet = static_cast<const Packet<Type>*>(pass.residual)[i];
#pragma unroll
      for (int j = 0; j < kSize; ++j) values[j] += Type::read(packet.bits[j]);
    }
#pragma unroll
    for (int j = 0; j < kSize; ++j) packet.bits[j] = Type::write(activate(pass.activation, slope, values[j]));
    static_cast<Packet<Type>*>(pass.result.data)[i] = packet;
  }
  const int64_t left_over = packets * kSize + first_item();
  if (left_over >= map.elements) return;
  Bits& bits = static_cast<Bits*>(pass.result.data)[left_over];
  float value = Type::read(bits);
  if (bias != nullptr) value += Type::read(bias[map.at(left_over).channel()]);
  if (pass.residual != nullptr) value += Type::read(static_cast<const Bits*>(pass.residual)[left_over]);
  bits = Type::write(activate(pass.activation, slope, value));
}

// A block sums `lanes` channels over the share of their terms that its y names.
template <typename Type>
__global__ void __launch_bounds__(kThreads)
    sum_channels_in_parts(const typename Type::Bits* from, check::ChannelMap map, int lanes, float* parts) {
  __shared__ float sums[kThreads];
  const int workers = kThreads / lanes;
  const int64_t channel = static_cast<int64_t>(blockIdx.x) * lanes + threadIdx.x % lanes;
  float sum = 0;
  if (channel < map.channels) {
    const int64_t terms = map.rows * map.inner;
    from += channel / map.period * terms * map.period + channel % map.period * map.inner;
#pragma unroll 4
    for (int64_t t = blockIdx.y * workers + threadIdx.x / lanes; t < terms; t += gridDim.y * workers) {
      const int64_t row = map.inner == 1 ? t : t / map.inner;
      sum += Type::read(from[t + row * (map.period - 1) * map.inner]);
    }
  }
  sums[threadIdx.x] = sum;
  for (int half = kThreads / 2; half >= lanes; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x < lanes && channel < map.channels) parts[channel * gridDim.y + blockIdx.y] = sums[threadIdx.x];
}

// One warp for each channel.
__global__ void __launch_bounds__(kThreads) add_parts(const float* parts, int splits, int64_t channels, Tensor sums) {
  for (int64_t channel = first_item() / 32; channel < channels; channel += item_step() / 32) {
    float sum = 0;
    for (int split = threadIdx.x % 32; split < splits; split += 32) sum += parts[channel * splits + split];
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
    if (threadIdx.x % 32 == 0) store_value(sums.data, sums.element, channel, sum);
  }
}

void queue_expected_epilogue(const check::EpiloguePass& pass, const check::Expected& expected, cudaStream_t stream) {
  with_float_type(pass.result.element, [&](auto type) {
    expect_epilogue<decltype(type)><<<blocks_for(expected.count), kThreads, 0, stream>>>(pass, expected);
  });
}

void queue_epilogue(const check::EpiloguePass& pass, cudaStream_t stream) {
  with_float_type(pass.result.element, [&](auto type) {
    using Type = decltype(type);
    apply_epilogue<Type><<<blocks_for(pass.map.elements / Packet<Type>::kSize), kThreads, 0, stream>>>(pass);
  });
}

void queue_channel_sums(const Tensor& from, const Tensor& sums, float* parts, cudaStream_t stream) {
  constexpr int64_t kBlocksToFill = 2048;
  constexpr int64_t kLeastTermsOfThread = 4;
  const check::ChannelMap map(from);
  // Where channels are neighbours in memory, they are neighbours in a warp.
  const int lanes = map.inner == 1 ? 32 : 1;
  const int64_t across = pieces_of(map.channels, lanes);
  const int64_t splits = std::min({check::kChannelSumSplits, pieces_of(kBlocksToFill, across),
                                   pieces_of(map.rows * map.inner, kLeastTermsOfThread * kThreads / lanes)});
  const dim3 grid(static_cast<unsigned>(across), static_cast<unsigned>(splits));
  with_float_type(from.element, [&](auto type) {
    using Type = decltype(type);
    sum_channels_in_parts<Type>
        <<<grid, kThreads, 0, stream>>>(static_cast<const typename Type::Bits*>(from.data), map, lanes, parts);
  });
  add_parts<<<blocks_for(32 * map.channels), kThreads, 0, stream>>>(parts, static_cast<int>(splits), map.channels,
                                                                    sums);
}

}  // namespace convrig::devices::cuda
