// ---- Results of a few channels: each source pixel is multiplied once, by all taps of a slice of the filter. ----
//
// A product's rows are taps times result channels, its columns are source pixels, and channels and taps in depth are
// summed. The pixels go from the tensor straight to the tensor cores. A tile's products meet in shared memory, where
// each result adds up those of its window (col2im). A tile has Rows::kSpan lines, each of slots of kPixels pixels.

constexpr int kSliceTaps = Rows::kTaps * Cols::kTaps;
constexpr int kProductRows = kSliceTaps * Result::kChannels;
constexpr int kRowTiles = divide_up(kProductRows, 16);
constexpr int kChunks = divide_up(Source::kChannels, 4 * kCellLanes);  // Four lanes of a warp hold a cell each.
constexpr int kChunkCells = 16 * kRowTiles * 4;
constexpr int kLineSlots = Cols::kSpan / kPixels;
constexpr int kSlots = Rows::kSpan * kLineSlots;
constexpr int kPlane = Rows::kSourceSize * Cols::kSourceSize;
constexpr int kTiles = kImages * Rows::kTiles * Depth::kResultSize * Cols::kTiles;

using Sums = float[kPixels][kRowTiles][4];

__device__ __forceinline__ Cell* staged_weights() { return reinterpret_cast<Cell*>(shared_memory()); }

__device__ __forceinline__ float* staged_products() {
  return reinterpret_cast<float*>(staged_weights() + Depth::kTaps * kChunks * kChunkCells);
}

__device__ __forceinline__ void stage_weights(const Element* filter) {
  constexpr int kTaps = Depth::kTaps * kSliceTaps;
  constexpr int kInputs = kBackward ? Result::kChannels : Source::kChannels;
#pragma unroll 2
  for (Word i = threadIdx.x; i < Depth::kTaps * kChunks * kChunkCells; i += kThreads) {
    const int row = i % kChunkCells / 4;
    const int tap = i / (kChunks * kChunkCells) * kSliceTaps + row / Result::kChannels;
    write(staged_weights() + i, gathered<1>(filter, [&](int lane) {
            const int source = (i / kChunkCells % kChunks * 4 + i % 4) * kCellLanes + lane;
            const int k = kBackward ? source : row % Result::kChannels;
            const int c = kBackward ? row % Result::kChannels : source;
            return Place{k * kTaps * kInputs + (kPlanarFilter ? c * kTaps + tap : tap * kInputs + c),
                         row < kProductRows && source < Source::kChannels};
          }));
  }
}

// Tiles that read the same slices follow each other, so that they meet in the L2 cache.
struct Tile {
  int image, slice, row, col;  // Of its first result.
  int top, left;               // Of its first source pixel.

  __device__ explicit Tile(Word index) {
    const int across = index % Cols::kTiles;
    const int down = index / (Cols::kTiles * Depth::kResultSize) % Rows::kTiles;
    image = index / (Cols::kTiles * Depth::kResultSize * Rows::kTiles);
    slice = index / Cols::kTiles % Depth::kResultSize;
    row = down * Rows::kTile;
    col = across * Cols::kTile;
    top = down * Rows::kStep + Rows::kOrigin;
    left = across * Cols::kStep + Cols::kOrigin;
  }

  // The pixel of a slice at which a row's line starts. In NCHW that is a vector's edge, which may be in the row before.
  __device__ int line_start(int source_row) const {
    const int first = source_row * Cols::kSourceSize + left;
    return Source::kPlanar ? first & -kPixels : first;
  }
};

// One lane's cells of one chunk, for each pixel of its slot.
struct Fragment {
  Patch<Source::kPlanar ? kPixels : kCellLanes> planar;
  Cell cells[kPixels];

  __device__ __forceinline__ void load(const Element* slice, int channel, int pixel, bool exists) {
    constexpr bool kWhole = Source::kChannels % (4 * kCellLanes) == 0;
    if constexpr (Source::kPlanar) {
#pragma unroll
      for (int i = 0; i < kCellLanes; ++i) {
        planar.lanes[i] =
            read_or_zero < Source::kPlanar
                ? kPixels
                : kCellLanes > (slice + Index{channel + i} * Depth::kSourceSize * kPlane + pixel,
                                exists && within(pixel, kPlane) && (kWhole || channel + i < Source::kChannels));
      }
    } else {
#pragma unroll
      for (int i = 0; i < kPixels; ++i) {
        cells[i] = gathered<kCellLanes>(slice, [&](int) {
          return Place{Index{pixel + i} * Source::kChannels + channel,
                       exists && within(pixel + i, kPlane) && (kWhole || channel < Source::kChannels)};
        });
      }
    }
  }

  __device__ __forceinline__ void multiply_into(Sums& sums, const Cell* weights) const {
#pragma unroll
    for (int m = 0; m < kRowTiles; ++m) {
      const Cell upper = read<Cell>(weights + m * 64 + threadIdx.x % 32);
      const Cell lower = read<Cell>(weights + m * 64 + 32 + threadIdx.x % 32);
#pragma unroll
      for (int i = 0; i < 2 * kPixels; ++i) {
        const int word = i / kPixels * 2;
        const Cell cell = Source::kPlanar ? planar.cell(i % kPixels) : cells[i % kPixels];
        const Word rows[] = {upper.word[word], lower.word[word], upper.word[word + 1], lower.word[word + 1]};
        multiply_cells(sums[i % kPixels][m], rows, cell.word + word);
      }
    }
  }
};

// A warp takes eight slots. A lane ends up with the sums of two, which lie four apart to meet all banks.
__device__ __forceinline__ void multiply_slots(const Element* source, const Tile& tile, int first_slot) {
  const Word lane = threadIdx.x % 32;
  const Word slot = first_slot + lane / 8 + lane / 4 % 2 * 4;
  const int row = tile.top + slot / kLineSlots;
  const bool exists = slot < kSlots && within(row, Rows::kSourceSize);
  const int pixel = tile.line_start(exists ? row : 0) + slot % kLineSlots * kPixels;
  Sums sums = {};
#pragma unroll 1
  for (int tap = 0; tap < Depth::kTaps; ++tap) {
    const int depth = source_at<Depth>(tile.slice, tap);
    if (!within(depth, Depth::kSourceSize)) continue;
    const Element* const slice = source + Index{tile.image} * Source::kChannels * Depth::kSourceSize * kPlane +
                                 Index{depth} * kPlane * (Source::kPlanar ? 1 : Source::kChannels);
#pragma unroll 1
    for (int first = 0; first < kChunks; first += kBatch) {
      Fragment fragments[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i)
        fragments[i].load(slice, ((first + i) * 4 + lane % 4) * kCellLanes, pixel, exists);
#pragma unroll
      for (int i = 0; i < kBatch; ++i)
        fragments[i].multiply_into(sums, staged_weights() + (tap * kChunks + first + i) * kChunkCells);
    }
  }
  constexpr int kRun = lesser(kPixels, 4);
#pragma unroll
  for (int i = 0; i < 4 * kRowTiles * kPixels; i += kRun) {
    const int m = i / (4 * kPixels), sum = i / kPixels % 4;
    const int product_row = 16 * m + sum / 2 * 8 + lane / 4;
    Bits<4 * kRun> run;
#pragma unroll
    for (int j = 0; j < kRun; ++j) run.word[j] = __float_as_uint(sums[i % kPixels + j][m][sum]);
    if (product_row >= kProductRows) continue;
    write(staged_products() + product_row * kPitch + (first_slot + lane % 4 + sum % 2 * 4) * kPixels + i % kPixels,
          run);
  }
}

__device__ __forceinline__ void add_window(float (&sums)[Result::kChannels], const Tile& tile, int row, int col) {
#pragma unroll
  for (int i = 0; i < Rows::kTaps; ++i) {
    const int y = source_at<Rows>(row, i);
    if (!within(y, Rows::kSourceSize)) continue;
    const float* const line =
        staged_products() + (y - tile.top) * Cols::kSpan + (y * Cols::kSourceSize - tile.line_start(y));
#pragma unroll
    for (int j = 0; j < Cols::kTaps; ++j) {
      const int x = source_at<Cols>(col, j);
#pragma unroll
      for (int channel = 0; channel < Result::kChannels; ++channel) {
        const int product_row = (i * Cols::kTaps + j) * Result::kChannels + channel;
        if (within(x, Cols::kSourceSize)) sums[channel] += read<float>(line + product_row * kPitch + x);
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerSm)
    convolve(const Element* __restrict__ source, const Element* __restrict__ filter, Element* __restrict__ result,
             void* /*workspace*/, const Element* bias, const Element* residual) {
  constexpr int kResultPixels = Depth::kResultSize * Rows::kResultSize * Cols::kResultSize;
  stage_weights(filter);
#pragma unroll 1
  for (int index = blockIdx.x; index < kTiles; index += kBlocks) {
    const Tile tile(index);
    __syncthreads();
#pragma unroll 1
    for (int slot = threadIdx.x / 32 * 8; slot < kSlots; slot += kThreads / 4) multiply_slots(source, tile, slot);
    Pack<1> biases[Result::kChannels];
#pragma unroll
    for (int channel = 0; channel < Result::kChannels; ++channel) biases[channel] = biases_at<1>(bias, channel, true);
    __syncthreads();
#pragma unroll 2
    for (Word i = threadIdx.x; i < Rows::kTile * Cols::kTile; i += kThreads) {
      const int row = tile.row + i / Cols::kTile, col = tile.col + i % Cols::kTile;
      if (row >= Rows::kResultSize || col >= Cols::kResultSize) continue;
      float sums[Result::kChannels] = {};
      add_window(sums, tile, row, col);
      const int pixel = (tile.slice * Rows::kResultSize + row) * Cols::kResultSize + col;
#pragma unroll
      for (int channel = 0; channel < Result::kChannels; ++channel) {
        if constexpr (Epilogue::kBias) sums[channel] += value_at(biases[channel], 0);
        const Index offset =
            Result::kPlanar ? Index{channel} * kResultPixels + pixel : Index{pixel} * Result::kChannels + channel;
        Output{result, residual}.store<1>(Index{tile.image} * Result::kChannels * kResultPixels + offset,
                                          finished<1>(sums + channel));
      }
    }
  }
}
