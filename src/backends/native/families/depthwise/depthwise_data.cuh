// ---- Depthwise, forward or backward to the data: each result is a window times the channel's filter. ----

// The filters of neighbouring threads lie too far apart to read from global memory one by one.
__device__ __forceinline__ void stage_filters(Element* to, const Element* filter, const Patch& patch) {
  const int count = lesser(kBlockChannels, kChannels - patch.first_channel) * kFilterTaps;
#pragma unroll
  for (int round = 0; round < divide_up(kBlockChannels * kFilterTaps, kThreads * kFilterCopied); ++round) {
    const int index = (round * kThreads + threadIdx.x) * kFilterCopied;
    if (index < count) copy_in<kFilterCopied>(to + index, filter + patch.first_channel * kFilterTaps + index);
  }
}

__device__ __forceinline__ void store_row(Element* staged, const Output& output, const Patch& patch, int row,
                                          const float* sums) {
  constexpr int kCount = kPlanar ? Patched::kRun : kLanes;
  const int top = patch.row * Rows::kOutputs;
  const int left = patch.col * Cols::kOutputs;
  const Offset corner = patch.start_in<Patched>(patch.slice) + pixel_at<Patched>(top, left);
#pragma unroll
  for (int col = 0; col < Cols::kOutputs; col += Patched::kRun) {
    const bool inside = (Patched::kHeight % Rows::kOutputs == 0 || top + row < Patched::kHeight) &&
                        (Patched::kWidth % Cols::kOutputs == 0 || left + col < Patched::kWidth);
    if (!inside) continue;
    const Pack<kCount> pack = finished<kCount>(sums + col * kLanes);
    if constexpr (kStaged) {
      write(staged + corner + pixel_at<Patched>(row, col), pack);
    } else {
      Output{output.result + corner, output.residual + corner}.store<kCount>(pixel_at<Patched>(row, col), pack);
    }
  }
}

// One band of the thread's filters. Those of its channels are neighbours only if there is no other band.
struct Weights {
  static constexpr int kCount = kBands == 1 ? kLanes : 1;
  Pack<kCount> packs[kLanes * kTaps / kCount];

  __device__ __forceinline__ Weights(const Element* filters, int band) {
    constexpr int kSliceTaps = kFilterTaps / Depth::kTaps;
#pragma unroll
    for (int i = 0; i < kLanes * kTaps; i += kCount) {
      const int tap = band % kRowBands * kTaps + i % kTaps;
      packs[i / kCount] = read_or_zero<kCount>(filters + i / kTaps * kFilterTaps + band / kRowBands * kSliceTaps + tap,
                                               kSliceTaps % kTaps == 0 || tap < kSliceTaps);
    }
  }

  __device__ __forceinline__ float at(int lane, int tap) const {
    return value_at(packs[(lane * kTaps + tap) / kCount], (lane * kTaps + tap) % kCount);
  }
};

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerSm)
    convolve(const Element* __restrict__ source, const Element* __restrict__ filter, Element* __restrict__ result,
             void* /*workspace*/, const Element* bias, const Element* residual) {
  const Output output{result, residual};
  Element* const filters = shared_memory();
  Element* const staged_source = filters + Source::kStagedAt;
  Element* const staged_result = filters + Patched::kStagedAt;
  const Patch patch(blockIdx.x / kChannelBlocks);
  const auto finish_staging = [] {
    commit_copies();
    wait_for_copies<0>();
    __syncthreads();
  };

  const auto biases = biases_at<kLanes>(bias, patch.first_channel + patch.column * kLanes, patch.exists);
  if constexpr (kStaged) stage_planes<Source>(staged_source, source, patch);
  stage_filters(filters, filter, patch);
  if constexpr (kStaged) finish_staging();

  float sums[Rows::kOutputs][Cols::kOutputs * kLanes];
#pragma unroll
  for (int i = 0; i < Rows::kOutputs * Cols::kOutputs * kLanes; ++i) {
    sums[i / (Cols::kOutputs * kLanes)][i % (Cols::kOutputs * kLanes)] =
        Epilogue::kBias ? value_at(biases, i % kLanes) : 0;
  }
#pragma unroll 1
  for (int band = 0; band < kBands; ++band) {
    const Window<Source, Rows, Cols> window(kStaged ? staged_source : source, patch, patch.source_slice(band), band);
    if (!kStaged && band == 0) finish_staging();
    if (kBands == 1 ? !patch.exists : !window.exists) continue;

    const Weights weights(filters + patch.column * kLanes * kFilterTaps, band);
#pragma unroll
    for (int row = 0; row < Rows::kOutputs; ++row) {
      for_products_of_row(row, [&](int col, int i, int j, int tap, int lane) {
        sums[row][col * kLanes + lane] += window.at(i, j, lane) * weights.at(lane, tap);
      });
      if constexpr (kBands == 1) store_row(staged_result, output, patch, row, sums[row]);
    }
  }
  if (kBands > 1 && patch.exists) {
#pragma unroll
    for (int row = 0; row < Rows::kOutputs; ++row) store_row(staged_result, output, patch, row, sums[row]);
  }

  if constexpr (kStaged) {
    __syncthreads();
    for_staged_planes<Patched>(patch, [&](int staged, int at) {
      output.store<Patched::kCopied>(at, read<Pack<Patched::kCopied>>(staged_result + staged));
    });
  }
}
