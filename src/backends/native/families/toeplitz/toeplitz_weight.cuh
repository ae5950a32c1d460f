// ---- The filter's gradient: x's columns times dy's, summed over lines. A weight is the sum of one diagonal. ----

constexpr int kPaddedLines = divide_up(kLines, 16) * 16;
constexpr int kRowWarps = divide_up(kFilterRows, kRowsPerWarp);
constexpr int kLineWarps = kThreads / 32 / kRowWarps;
constexpr int kFilterSize = kFilterRows * Cols::kTaps;

// A product has two source blocks. Those that lie equally far from their result block share their sums.
constexpr int kDistances = kDiagonals + 1;
using Sums = float[kDistances][4];

__device__ __forceinline__ void multiply_lines(Sums& sums, const Element* line,
                                               const Word (&gradient)[kResultBlocks][2]) {
#pragma unroll
  for (int block = kFirstBlock; block < kEndBlock; block += 2) {
    Word pixels[4];
    load_blocks<4, true>(pixels, line + 8 * (block - kFirstBlock));
#pragma unroll
    for (int result = 0; result < kResultBlocks; ++result) {
      if (meets(block, result) || meets(block + 1, result))
        multiply<16>(sums[block - result + 1], pixels, gradient[result]);
    }
  }
}

// The sum of one tap's diagonal, over the warps that share its filter row.
__device__ __forceinline__ float diagonal_sum(const float* all, int row_warp, int tap) {
  float sum = 0;
  for (int warp = row_warp; warp < kThreads / 32; warp += kRowWarps) {
    for (int col = 0; col < 8; ++col) {
      const int source_col = tap * Cols::kDilation + kSkew + col + 8;
      for (int distance = source_col / 8 - 1; distance <= source_col / 8; ++distance) {
        sum += read<float>(all + ((warp * kDistances + distance) * 16 + source_col - 8 * distance) * 8 + col);
      }
    }
  }
  return sum;
}

// Each of a warp's first four lanes holds the sums of two columns of dy.
__device__ __forceinline__ float bias_sum(const float (&sums)[4]) {
  float* const all = reinterpret_cast<float*>(shared_memory());
  write(all + threadIdx.x, sums[0] + sums[1]);
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < 4 * kLineWarps; ++i) sum += read<float>(all + i / 4 * kRowWarps * 32 + i % 4);
  return sum;
}

extern "C" __global__ void __launch_bounds__(kPackingThreads)
    pack(const Element* x, const Element* y, Element*, void* workspace, Element*, const Element*) {
  let_next_kernel_start();
  if (blockIdx.x < Source::kBlocks) return make_planes<Source>(x, workspace, blockIdx.x);
  make_planes<Result>(y, workspace, blockIdx.x - Source::kBlocks);
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerSm)
    convolve(const Element* x, const Element* y, Element* filter, void* workspace, Element* bias, const Element*) {
  if constexpr (!Source::kPlanar || !Result::kPlanar) wait_for_previous_kernel();
  let_next_kernel_start();
  const Element* const source = planes_of<Source>(x, workspace);
  const Element* const gradient = planes_of<Result>(y, workspace);
  const Gradients result{filter, workspace, bias};
  const int channel = blockIdx.x / kSplits;
  const int split = blockIdx.x % kSplits;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  Element* const gradient_lines = shared_memory() + kSourceLines * kSourcePitch;
  Sums sums[kRowsPerWarp] = {};
  float bias_sums[4] = {};
  constexpr Word kAllOnes[] = {kOnes, kOnes, kOnes, kOnes};
  for (int index = split; index < kTiles; index += kSplits) {
    const Tile tile(channel, index);
    load_source(source, tile);
    load_lines<false, kPaddedLines, kResultBlocks, kResultPitch, kResultVector>(gradient_lines, gradient, tile);
    commit_copies();
    wait_for_copies<0>();
    __syncthreads();
#pragma unroll 1
    for (int first = 16 * (warp / kRowWarps); first < kLines; first += 16 * kLineWarps) {
      Word columns[kResultBlocks][2];
#pragma unroll
      for (int block = 0; block < kResultBlocks; ++block) {
        load_blocks<2, true>(columns[block], gradient_lines + (first + lane % 16) * kResultPitch + 8 * block);
        if (Sum::kBiases > 0 && warp % kRowWarps == 0) multiply<16>(bias_sums, kAllOnes, columns[block]);
      }
      const Element* line = source_line(first + lane / 16 * 8 + lane % 8) + lane / 8 % 2 * 8;
#pragma unroll
      for (int i = 0; i < kRowsPerWarp; ++i) {
        const int row = lesser(warp % kRowWarps * kRowsPerWarp + i, kFilterRows - 1);
        multiply_lines(sums[i], line + filter_row_offset(row), columns);
      }
    }
    __syncthreads();
  }

  float* const all = reinterpret_cast<float*>(shared_memory());
#pragma unroll
  for (int i = 0; i < kRowsPerWarp; ++i) {
#pragma unroll
    for (int j = 0; j < 4 * kDistances; ++j) {
      write(all + (warp * kDistances + j / 4) * 128 + j / 2 % 2 * 64 + lane * 2 + j % 2, sums[i][j / 4][j % 4]);
    }
    __syncthreads();
    for (Word j = threadIdx.x; j < kRowWarps * Cols::kTaps; j += kThreads) {
      const int row = j / Cols::kTaps * kRowsPerWarp + i;
      if (row >= kFilterRows) break;
      const int index = channel * kFilterSize + row * Cols::kTaps + j % Cols::kTaps;
      result.store(split, index, diagonal_sum(all, j / Cols::kTaps, j % Cols::kTaps));
    }
    __syncthreads();
  }
  if constexpr (Sum::kBiases > 0) {
    const float sum = bias_sum(bias_sums);
    if (threadIdx.x == 0) result.store(split, Sum::kFirstBias + channel, sum);
  }
}
