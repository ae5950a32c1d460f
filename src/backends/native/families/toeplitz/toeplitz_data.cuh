// ---- The forward pass and the data gradient: 16 lines of the source times a filter row's banded matrix. ----

constexpr int kBandWords = 8 * kDiagonals + 8;

// Word i of a filter row's band holds the weights that reach i - 7 - kSkew pixels, and one pixel further.
__device__ __forceinline__ void load_bands(Word* bands, const Element* filter) {
  for (Word i = threadIdx.x; i < kFilterRows * kBandWords; i += kThreads) {
    Word pair = 0;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int reach = static_cast<int>(i % kBandWords) - 7 - kSkew + half;
      const int tap = i / kBandWords * Cols::kTaps + reach / Cols::kDilation;
      const bool inside = reach >= 0 && reach % Cols::kDilation == 0 && reach / Cols::kDilation < Cols::kTaps;
      const Element* weight = filter + (kBackward ? kFilterRows * Cols::kTaps - 1 - tap : tap);
      pair |= Word{read_or_zero<1>(weight, inside).word[0]} << 16 * half;
    }
    write(bands + i, pair);
  }
}

using Sums = float[kResultBlocks][4];

__device__ __forceinline__ void multiply_lines(Sums& sums, const Element* line, const Word (&band)[kDiagonals]) {
#pragma unroll
  for (int block = kFirstBlock; block < kEndBlock; block += 2) {
    Word pixels[4];
    load_blocks<4, false>(pixels, line + 8 * (block - kFirstBlock));
#pragma unroll
    for (int result = 0; result < kResultBlocks; ++result) {
      if (meets(block, result) && meets(block + 1, result)) {
        multiply<16>(sums[result], pixels, band + block - result);
      } else if (meets(block, result)) {
        multiply<8>(sums[result], pixels, band + block - result);
      } else if (meets(block + 1, result)) {
        multiply<8>(sums[result], pixels + 2, band + block + 1 - result);
      }
    }
  }
}

// Through the warp's own shared memory, so that whole lines leave at once.
__device__ __forceinline__ void store_lines(const Sums& sums, Element* staged, const Output& output, const Tile& tile,
                                            int first_line) {
  const Word lane = threadIdx.x % 32;
  __syncwarp();
#pragma unroll
  for (int i = 0; i < 2 * kResultBlocks; ++i) {
    write(staged + (lane / 4 + i % 2 * 8) * kResultPitch + i / 2 * 8 + lane % 4 * 2,
          finished<2>(sums[i / 2] + i % 2 * 2));
  }
  __syncwarp();
  constexpr int kAcross = 8 * kResultBlocks / kResultVector;
#pragma unroll 4
  for (Word i = lane; i < 16 * kAcross; i += 32) {
    const int along = i % kAcross * kResultVector;
    const Index offset = tile.offset<false>(first_line + i / kAcross, along);
    if (offset < 0) continue;
    const auto pack = read<Pack<kResultVector>>(staged + i / kAcross * kResultPitch + along);
    Result::kPlanar ? output.store<kResultVector>(offset, pack) : write(output.result + offset, pack);
  }
}

extern "C" __global__ void __launch_bounds__(kPackingThreads)
    pack(const Element* source, const Element*, Element*, void* workspace, const Element*, const Element*) {
  let_next_kernel_start();
  make_planes<Source>(source, workspace, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(kPackingThreads)
    unpack(const Element*, const Element*, Element* result, void* workspace, const Element*, const Element* residual) {
  wait_for_previous_kernel();
  constexpr int kVector = vector_along(kChannels);
  transpose<kChannels, Result::kPixels>(planes_of<Result>(result, workspace), blockIdx.x,
                                        [&](Index offset, const Pack<kVector>& pack) {
                                          Output{result, residual}.store<kVector>(offset, pack);
                                        });
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerSm)
    convolve(const Element* given, const Element* filter, Element* result, void* workspace, const Element* bias,
             const Element* residual) {
  const Element* const source = planes_of<Source>(given, workspace);
  const Output output{planes_of<Result>(result, workspace), residual};
  const int channel = blockIdx.x / kBlocksPerChannel;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  Element* const staging = shared_memory() + kSourceLines * kSourcePitch;
  Word* const bands = reinterpret_cast<Word*>(staging + kThreads / 2 * kResultPitch);
  const Pack<1> start = biases_at<1>(bias, channel, true);
  load_bands(bands, filter + channel * kFilterRows * Cols::kTaps);
  if constexpr (!Source::kPlanar) wait_for_previous_kernel();

  for (int index = blockIdx.x % kBlocksPerChannel; index < kTiles; index += kBlocksPerChannel) {
    const Tile tile(channel, index);
    __syncthreads();
    load_source(source, tile);
    commit_copies();
    wait_for_copies<0>();
    __syncthreads();
#pragma unroll 1
    for (int first = 16 * kSixteens * warp; first < kLines; first += kThreads / 2 * kSixteens) {
      const Element* lines[kSixteens];
#pragma unroll
      for (int i = 0; i < kSixteens; ++i) lines[i] = source_line(first + 16 * i + lane % 16) + lane / 16 * 8;
      Sums sums[kSixteens];
#pragma unroll
      for (int i = 0; i < kSixteens * kResultBlocks * 4; ++i) {
        sums[i / (kResultBlocks * 4)][i / 4 % kResultBlocks][i % 4] = Epilogue::kBias ? value_at(start, 0) : 0;
      }
#pragma unroll 3
      for (int row = 0; row < kFilterRows; ++row) {
        Word band[kDiagonals];
#pragma unroll
        for (int i = 0; i < kDiagonals; ++i) {
          band[i] = read<Word>(bands + row * kBandWords + 8 * i + lane % 4 * 2 - lane / 4 + 7);
        }
#pragma unroll
        for (int i = 0; i < kSixteens; ++i) multiply_lines(sums[i], lines[i] + filter_row_offset(row), band);
      }
#pragma unroll
      for (int i = 0; i < kSixteens; ++i) {
        store_lines(sums[i], staging + 16 * warp * kResultPitch, output, tile, first + 16 * i);
      }
    }
  }
}
