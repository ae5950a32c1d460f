// ---- Depthwise, backward to the filter: each thread sums its patches, then the block adds up its threads. ----

// The axis of a window that is the patch itself.
template <typename Axis>
struct OwnPixels {
  static constexpr int kWindow = Axis::kOutputs, kStep = Axis::kOutputs, kOrigin = 0, kSpacing = 1;
  __device__ static constexpr int offset(int cell) { return cell; }
};

// A channel's sums: one for each tap of a band, and then its bias's.
constexpr int kSums = kTaps + (Sum::kBiases > 0 ? 1 : 0);

__device__ __forceinline__ void add_up_block(const float (&sums)[kLanes * kSums], int band, int split,
                                             const Gradients& result) {
  constexpr int kPitch = kThreads + 1;
  float* const all = reinterpret_cast<float*>(shared_memory());
#pragma unroll
  for (int i = 0; i < kLanes * kSums; ++i) write(all + i * kPitch + threadIdx.x, sums[i]);
  __syncthreads();

  // kHelpers neighbouring threads share each weight.
  constexpr int kWeights = kBlockChannels * kSums;
  const int helper = threadIdx.x % kHelpers;
#pragma unroll 1
  for (int first = 0; first < kWeights; first += kThreads / kHelpers) {
    const Word weight = first + threadIdx.x / kHelpers;
    float sum = 0;
#pragma unroll 16
    for (int round = 0; round < divide_up(kWorkers, kHelpers); ++round) {
      const int worker = round * kHelpers + helper;
      if (weight >= kWeights || worker >= kWorkers) continue;
      sum += read<float>(all + weight % (kLanes * kSums) * kPitch + thread_of(weight / (kLanes * kSums), worker));
    }
#pragma unroll
    for (int distance = kHelpers / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
    const int channel = blockIdx.x % kChannelBlocks * kBlockChannels + weight / kSums;
    const bool is_bias = weight % kSums == kTaps;
    if (helper != 0 || weight >= kWeights || channel >= kChannels || (is_bias && band > 0)) continue;
    result.store(split, is_bias ? Sum::kFirstBias + channel : channel * kFilterTaps + band * kTaps + weight % kSums,
                 sum);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerSm)
    convolve(const Element* __restrict__ x, const Element* __restrict__ y, Element* __restrict__ filter,
             void* __restrict__ workspace, Element* bias, const Element*) {
  Element* const staged_x = shared_memory() + Source::kStagedAt;
  Element* const staged_y = shared_memory() + Patched::kStagedAt;
  const int band = blockIdx.x / kChannelBlocks % kBands;
  const int split = blockIdx.x / (kChannelBlocks * kBands);
  if constexpr (kSplits > 1) let_next_kernel_start();

  float sums[kLanes * kSums] = {};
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
    const Window<Patched, OwnPixels<Rows>, OwnPixels<Cols>> gradient(kStaged ? staged_y : y, patch, patch.slice, 0);
    const Window<Source, Rows, Cols> window(kStaged ? staged_x : x, patch, patch.source_slice(band), band);
#pragma unroll
    for (int row = 0; row < Rows::kOutputs; ++row) {
      for_products_of_row(row, [&](int col, int i, int j, int tap, int lane) {
        sums[lane * kSums + tap] += window.at(i, j, lane) * gradient.at(row, col, lane);
      });
#pragma unroll
      for (int i = 0; i < (kSums - kTaps) * Cols::kOutputs * kLanes; ++i) {
        sums[i % kLanes * kSums + kSums - 1] += gradient.at(row, i / kLanes, i % kLanes);
      }
    }
    if constexpr (kStaged) __syncthreads();
  }
  add_up_block(sums, band, split, {filter, workspace, bias});
}
