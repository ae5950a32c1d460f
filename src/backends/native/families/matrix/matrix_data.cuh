// ---- Forward, or backward to the data, on the tensor cores: positions x lanes of the window, times the filter. ----
//
// A position makes Rows::kOutputs x Cols::kOutputs pixels, which is how a strided backward pass avoids multiplying
// zeros. A warp has kRowTiles x 16 positions and kColumnTiles x 8 result lanes of one group, for each of those pixels.
// A folded stem has so few channels that its pixels go side by side in the lanes instead.

constexpr int kPhaseRows = kFolded ? 1 : Rows::kOutputs;
constexpr int kPhaseCols = kFolded ? 1 : Cols::kOutputs;
constexpr int kResultLanes = kWarpsAcross * kColumnTiles * 8;
constexpr int kChunk = Source::kSliceLanes;

// The filter's tile has groups for images, y's lanes for rows, taps for columns, and x's lanes.
__device__ __forceinline__ void load_weights(Element* tile, const Element* filter, int group, int y, int x) {
  if constexpr (Filter::kMerged == 1 && !Source::kUnfolded && !kFolded) {
    load_tile<Weights>(tile, filter, {group, y, 0, 0, x});
  } else {
    constexpr int kOctets = Weights::kSliceLanes / 8;
    constexpr int kPerRow = Weights::kTileCols * kOctets;
    in_batches<Weights::kTileImages * Weights::kTileRows * kPerRow, 8>(
        [&](Word item, bool exists, Word* loaded) {
          const Word line = item / kPerRow;
#pragma unroll
          for (int i = 0; i < 8; ++i) {
            const int at = weight_at(group + line / Weights::kTileRows, y + line % Weights::kTileRows,
                                     item % kPerRow / kOctets, x + item % kOctets * 8 + i);
            loaded[i] = read_or_zero<1>(filter + at, exists && at >= 0).word[0];
          }
        },
        [&](Word item, const Word* loaded) {
          write(tile + item / kPerRow * Weights::kRowPitch + item % kPerRow * 8, octet_of(loaded));
        });
  }
}

__device__ __forceinline__ float* staged_biases() { return reinterpret_cast<float*>(shared_memory() + kBiasesAt); }

// A thread's share of the block's biases, on their way to shared memory.
struct Biases {
  static constexpr int kCount = Source::kSlices * kResultLanes;
  Pack<1> own[divide_up(kCount, kThreads)];

  __device__ __forceinline__ void fetch(const Element* bias, int first_group, int first_lane) {
#pragma unroll
    for (int i = 0; i * kThreads < kCount; ++i) {
      const Word index = i * kThreads + threadIdx.x;
      const Word lane = kFolded ? index % Filter::kInputs : first_lane + index % kResultLanes;
      const int channel = (first_group + index / kResultLanes) * Result::kGroupWidth + lane;
      own[i] = biases_at<1>(bias, channel, channel < Result::kChannels);
    }
  }

  __device__ __forceinline__ void put() const {
#pragma unroll
    for (int i = 0; i * kThreads < kCount; ++i) {
      if (i * kThreads + threadIdx.x < kCount) write(staged_biases() + i * kThreads + threadIdx.x, value_at(own[i], 0));
    }
  }
};

struct Warp {
  int lane = threadIdx.x % 32;
  int first_position = threadIdx.x / 32 % kWarpsAlong * kRowTiles * 16;
  int first_column = threadIdx.x / (32 * kWarpsAlong) % kWarpsAcross * kColumnTiles * 8;
  int slice = threadIdx.x / (32 * kWarpsAlong * kWarpsAcross);
  int source_rows[kRowTiles];
  int weight_row;
  float sums[kPhaseRows * kPhaseCols][kRowTiles][kColumnTiles][4];

  __device__ __forceinline__ Warp() {
#pragma unroll
    for (int m = 0; m < kRowTiles; ++m) {
      source_rows[m] = source_block_row(first_position + m * 16 + (lane & 8), lane % 8) +
                       (slice * kChunk + lane / 16 * 8) * Source::kLanePitch;
    }
    weight_row =
        slice * Weights::kImagePitch + (kBackward ? lane % 16 * Weights::kRowPitch + first_column
                                                  : (first_column + lane % 8) * Weights::kRowPitch + (lane & 8));
  }

  __device__ __forceinline__ void start_sums() {
#pragma unroll
    for (int n = 0; n < kColumnTiles; ++n) {
      Bits<8> pair{};
      if constexpr (Epilogue::kBias)
        pair = read<Bits<8>>(staged_biases() + slice * kResultLanes + first_column + n * 8 + lane % 4 * 2);
#pragma unroll
      for (int i = 0; i < kPhaseRows * kPhaseCols * kRowTiles * 4; ++i) {
        sums[i / (kRowTiles * 4)][i / 4 % kRowTiles][n][i % 4] = __uint_as_float(pair.word[i % 2]);
      }
    }
  }

  // kDepth lanes, from `first` on, of the window's cell (i, j).
  template <int kDepth>
  __device__ __forceinline__ void add_lanes(const Element* source, const Element* weights, int i, int j, int first) {
    Word a[kRowTiles][kDepth / 4];
    const int cell = cell_at<Source>(0, Rows::offset(i), Cols::offset(j)) + first * Source::kLanePitch;
#pragma unroll
    for (int m = 0; m < kRowTiles; ++m) load_blocks<kDepth / 4, Source::kPlanar>(a[m], source + source_rows[m] + cell);
#pragma unroll
    for (int phase = 0; phase < kPhaseRows * kPhaseCols; ++phase) {
      const int row = kFolded ? i : tap_at<Rows>(phase / kPhaseCols, i);
      const int col = kFolded ? j : tap_at<Cols>(phase % kPhaseCols, j);
      if (row < 0 || col < 0) continue;
      const int tap = row * (kFolded ? Cols::kWindow : Cols::kTaps) + col;
#pragma unroll
      for (int n = 0; n < kColumnTiles; ++n) {
        Word b[kDepth / 8];
        const int block = kBackward ? first * Weights::kRowPitch + n * 8 : n * 8 * Weights::kRowPitch + first;
        load_blocks<kDepth / 8, kBackward>(b, weights + weight_row + tap * Weights::kColPitch + block);
#pragma unroll
        for (int m = 0; m < kRowTiles; ++m) multiply<kDepth>(sums[phase][m][n], a[m], b);
      }
    }
  }

  __device__ __forceinline__ void add_chunk(const Element* source, const Element* weights) {
#pragma unroll
    for (int i = 0; i < Rows::kWindow; ++i) {
#pragma unroll
      for (int j = 0; j < Cols::kWindow; ++j) {
#pragma unroll
        for (int first = 0; first + 16 <= kChunk; first += 16) add_lanes<16>(source, weights, i, j, first);
        if constexpr (kChunk % 16 != 0) add_lanes<8>(source, weights, i, j, kChunk - 8);
      }
    }
  }

  // Two neighbouring result lanes of one pixel, or of a folded position.
  __device__ __forceinline__ void put_pair(Element* pixel, Word column, Word pair) const {
    if constexpr (!kFolded && Result::kLanePitch == 1 && Result::kColPitch % 2 == 0) {
      if (Result::kSliceLanes == kResultLanes || column < Result::kSliceLanes) write(pixel + column, pair);
    } else {
#pragma unroll
      for (Word i = 0; i < 2; ++i) {
        const Word phase = kFolded ? (column + i) / Filter::kInputs : 0;
        const Word channel = kFolded ? (column + i) % Filter::kInputs : column + i;
        const int at =
            cell_at<Result>(0, phase / Cols::kOutputs, phase % Cols::kOutputs) + channel * Result::kLanePitch;
        const bool exists = kFolded ? phase < Rows::kOutputs * Cols::kOutputs
                                    : Result::kSliceLanes == kResultLanes || channel < Result::kSliceLanes;
        if (exists) write(pixel + at, static_cast<Element>(pair >> 16 * i));
      }
    }
  }

  // Rounds the sums into the result's tile.
  __device__ __forceinline__ void put_sums(Element* tile) const {
#pragma unroll
    for (int eighth = 0; eighth < 2 * kRowTiles; ++eighth) {
      const int position = first_position + eighth * 8 + lane / 4;
      const Position at = position_at(position);
      Element* const corner = tile + cell_at<Result>(at.image, at.row * Rows::kOutputs, at.col * Cols::kOutputs) +
                              slice * kResultLanes * Result::kLanePitch;
#pragma unroll
      for (int phase = 0; phase < kPhaseRows * kPhaseCols; ++phase) {
#pragma unroll
        for (int n = 0; n < kColumnTiles; ++n) {
          const float* const pair = sums[phase][eighth / 2][n] + eighth % 2 * 2;
          if (kWarpsAlong * kRowTiles * 16 == kPositions || position < kPositions) {
            put_pair(corner + cell_at<Result>(0, phase / kPhaseCols, phase % kPhaseCols),
                     first_column + n * 8 + lane % 4 * 2, finished<2>(pair).word[0]);
          }
        }
      }
    }
  }
};

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerSm)
    convolve(const Element* __restrict__ source, const Element* __restrict__ filter, Element* __restrict__ result,
             void* /*workspace*/, const Element* bias, const Element* residual) {
  const Output output{result, residual};
  const int first_lane = blockIdx.x % kLaneBlocks * kResultLanes;
  const int first_group = blockIdx.x / kLaneBlocks % kGroupBlocks * Source::kSlices;
  const int walker = blockIdx.x / (kLaneBlocks * kGroupBlocks);
  const auto start_of = [&](Word step) { return start_of_tile(walker + step / kChunks * Walk::kWalkers); };
  const auto source_in = [](Word buffer) { return shared_memory() + Source::kAt + buffer * Source::kSize; };
  // A filter that is not cut into chunks stays for all of the block's tiles.
  const auto weights_in = [](Word buffer) {
    return shared_memory() + Weights::kAt + (kChunks > 1 ? buffer : 0) * Weights::kSize;
  };
  Warp warp;

  const auto load = [&](Word step, Word buffer) {
    const int first = step % kChunks * kChunk;
    const Corner corner = source_corner(start_of(step), first_group, first);
    Biases biases;
    if (Epilogue::kBias && step == 0) biases.fetch(bias, first_group, first_lane);
    // Copies go first, to be under way while the rest is gathered.
    if constexpr (!Source::kGathered) load_tile<Source>(source_in(buffer), source, corner);
    if (kChunks > 1 || step == 0) {
      load_weights(weights_in(buffer), filter, first_group, kBackward ? first : first_lane,
                   kBackward ? first_lane : first);
    }
    if constexpr (Source::kGathered) load_tile<Source>(source_in(buffer), source, corner);
    if (Epilogue::kBias && step == 0) biases.put();
  };

  const auto use = [&](Word step, Word buffer) {
    if (step % kChunks == 0) warp.start_sums();
    warp.add_chunk(source_in(buffer), weights_in(buffer));
    if (step % kChunks != kChunks - 1) return;
    Element* const tile = shared_memory() + Result::kAt;
    if constexpr (Result::kAt == Source::kAt) __syncthreads();
    warp.put_sums(tile);
    __syncthreads();
    // Stored is the same tile, with whole rows of pixels as one run where that gives longer vectors.
    const Position start = start_of(step);
    const Corner corner{start.image, start.row * Rows::kOutputs, start.col * (Stored::kTileCols / Walk::kTileCols),
                        first_group, first_lane};
    for_each_vector<Stored>(corner, [&](int shared, int global, bool inside) {
      const auto vector = read<Pack<Stored::kVector>>(tile + shared);
      if (inside) output.store<Stored::kVector>(global, vector);
    });
  };

  pipeline(tiles_of_walker(walker) * kChunks, load, use);
}
