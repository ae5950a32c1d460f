// ---- Depthwise, backward to the filter: each thread sums its patches, then the block adds up its threads. ----

// The axis of a window that is the patch itself.
template <typename Axis>
struct OwnPixels {
  static constexpr int kWindow = Axis::kOutputs, kStep = Axis::kOutputs, kOrigin = 0, kSpacing = 1;
  __device__ static constexpr int offset(int cell) { return cell; }
};

__device__ __forceinline__ void store_weight(Element* filter, int index, float sum) {
  if (index < kChannels * kFilterTaps) write(filter + index, rounded<1>(&sum));
}

// `result` is the filter, or with several splits their partial sums.
__device__ __forceinline__ void add_up_block(const float (&sums)[kLanes * kTaps], int band, int split, void* result) {
  constexpr int kPitch = kThreads + 1;
  float* const all = reinterpret_cast<float*>(shared_memory());
#pragma unroll
  for (int i = 0; i < kLanes * kTaps; ++i) write(all + i * kPitch + threadIdx.x, sums[i]);
  __syncthreads();

  // kHelpers neighbouring threads share each weight.
  constexpr int kWeights = kBlockChannels * kTaps;
  const int helper = threadIdx.x % kHelpers;
#pragma unroll 1
  for (int first = 0; first < kWeights; first += kThreads / kHelpers) {
    const Word weight = first + threadIdx.x / kHelpers;
    float sum = 0;
#pragma unroll 16
    for (int round = 0; round < divide_up(kWorkers, kHelpers); ++round) {
      const int worker = round * kHelpers + helper;
      if (weight >= kWeights || worker >= kWorkers) continue;
      sum += read<float>(all + weight % (kLanes * kTaps) * kPitch + thread_of(weight / (kLanes * kTaps), worker));
    }
#pragma unroll
    for (int distance = kHelpers / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
    const int channel = blockIdx.x % kChannelBlocks * kBlockChannels + weight / kTaps;
    const int index = channel * kFilterTaps + band * kTaps + weight % kTaps;
    if (helper != 0 || weight >= kWeights) continue;
    if constexpr (kSplits == 1) {
      store_weight(static_cast<Element*>(result), index, sum);
    } else if (index < Sum::kQuads * 4) {
      write(static_cast<float*>(result) + split * Sum::kQuads * 4 + index, sum);
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerSm)
    convolve(const Element* __restrict__ x, const Element* __restrict__ y, void* __restrict__ result) {
  Element* const staged_x = shared_memory() + Source::kStagedAt;
  Element* const staged_y = shared_memory() + Patched::kStagedAt;
  const int band = blockIdx.x / kChannelBlocks % kBands;
  const int split = blockIdx.x / (kChannelBlocks * kBands);
  if constexpr (kSplits > 1) let_next_kernel_start();

  float sums[kLanes * kTaps] = {};
#pragma unroll 1
  for (int round = 0; round < kPatchesPerThread; ++round) {
    const Patch patch(split * kPatchesPerThread + round);
    if constexpr (kStaged) {
      stage_planes<Source>(staged_x, x, patch);
      stage_planes<Patched>(staged_y, y, patch);
      commit_copies();
      wait_for_copies<0>();
      __syncthreads();
    }
    const Window<Patched, OwnPixels<Rows>, OwnPixels<Cols>> gradient(kStaged ? staged_y : y, patch, 0);
    const Window<Source, Rows, Cols> window(kStaged ? staged_x : x, patch, band);
#pragma unroll
    for (int row = 0; row < Rows::kOutputs; ++row) {
      for_products_of_row(row, [&](int col, int i, int j, int tap, int lane) {
        sums[lane * kTaps + tap] += window.at(i, j, lane) * gradient.at(row, col, lane);
      });
    }
    if constexpr (kStaged) __syncthreads();
  }
  add_up_block(sums, band, split, result);
}
