// ---- Backward to the filter, on the tensor cores: (taps x lanes of x) x positions, times positions x lanes of y. ----
//
// x's side is a list of octets: 8 lanes under one tap. A warp has 2 x kRowTiles of them and kColumnTiles x 8 lanes of
// y, in one group; kWarpsAlong warps share the positions.

constexpr int kOctetsPerTap = Source::kSliceLanes / 8;
constexpr int kOctets = Rows::kWindow * Cols::kWindow * kOctetsPerTap;
constexpr int kSumWarps = Source::kSlices * kWarpsDown * kWarpsAcross;
constexpr int kChannelBlocks = kGroupBlocks * kSourceBlocks * kLaneBlocks;
constexpr int kSixteens = divide_up(kPositions, 16);
// The bias's gradient is one more row of tiles, in which ones take the place of x.
constexpr int kSumRows = kRowTiles + (Sum::kBiases > 0 ? 1 : 0);

// The part of the filter that one warp of one block sums.
struct Share {
  int first_group, first_x, first_y;  // The block's.
  int slice, first_octet, first_column;

  __device__ __forceinline__ Share(Word block, Word warp)
      : first_group(block / (kLaneBlocks * kSourceBlocks) * Source::kSlices),
        first_x(block / kLaneBlocks % kSourceBlocks * Source::kSliceLanes),
        first_y(block % kLaneBlocks * Gradient::kSliceLanes),
        slice(warp / (kWarpsAcross * kWarpsDown)),
        first_octet(warp / kWarpsAcross % kWarpsDown * kRowTiles * 2),
        first_column(warp % kWarpsAcross * kColumnTiles * 8) {}
};

// What one lane holds of one of its warp's tiles. Partial sums lie so that a warp's stores fill whole sectors.
__device__ __forceinline__ void store_tile(const Gradients& result, const Share& share, Word tile, const float* sums) {
  const Word lane = threadIdx.x % 32;
  const int group = share.first_group + share.slice;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const Word octet = share.first_octet + tile / kColumnTiles * 2 + i / 2;
    const int y = share.first_y + share.first_column + tile % kColumnTiles * 8 + lane % 4 * 2 + i % 2;
    const int x = share.first_x + octet % kOctetsPerTap * 8 + lane / 4;
    int at = octet < kOctets ? weight_at<(kSplits > 1)>(group, y, octet / kOctetsPerTap, x) : -1;
    if (Sum::kBiases > 0 && tile >= kRowTiles * kColumnTiles) {
      const int channel = group * Gradient::kGroupWidth + y;
      const bool is_first = share.first_x + share.first_octet + lane / 4 + i / 2 == 0;
      at = is_first && y < Gradient::kGroupWidth && channel < Sum::kBiases ? Sum::kFirstBias + channel : -1;
    }
    if (at >= 0) result.store(blockIdx.x / kChannelBlocks, at, sums[i]);
  }
}

// No load reaches the positions that fill up the last 16 of y's tile.
__device__ __forceinline__ void clear_spare_positions(Element* tiles) {
  constexpr int kSpare = kSixteens * 16 - kPositions;
  constexpr int kLanes = Gradient::kSlices * Gradient::kSliceLanes;
  for (int i = threadIdx.x; i < kBuffers * kSpare * kLanes; i += kThreads) {
    const int position = kPositions + i / (kLanes * kBuffers);
    write(tiles + i / kLanes % kBuffers * Gradient::kSize + position * Gradient::kColPitch +
              i % kLanes * Gradient::kLanePitch,
          Element{});
  }
}

// Warps that shared the positions leave their sums in shared memory, and then share the tiles.
__device__ __forceinline__ void add_up_block(const float (&sums)[kSumRows][kColumnTiles][4], const Share& share,
                                             const Gradients& result) {
  constexpr int kWarpTiles = kSumRows * kColumnTiles;
  Quad* const all = reinterpret_cast<Quad*>(shared_memory());
  if constexpr (kWarpsAlong > 1) __syncthreads();
#pragma unroll
  for (int tile = 0; tile < kWarpTiles; ++tile) {
    const float* const own = sums[tile / kColumnTiles][tile % kColumnTiles];
    if constexpr (kWarpsAlong == 1) {
      store_tile(result, share, tile, own);
    } else {
      write(all + tile * kThreads + threadIdx.x, Quad{{own[0], own[1], own[2], own[3]}});
    }
  }
  if constexpr (kWarpsAlong > 1) {
    __syncthreads();
#pragma unroll 2
    for (int tile = threadIdx.x / (32 * kSumWarps); tile < kWarpTiles; tile += kWarpsAlong) {
      float total[4] = {};
#pragma unroll
      for (int along = 0; along < kWarpsAlong; ++along) {
        const Quad part = read<Quad>(all + tile * kThreads + along * 32 * kSumWarps + threadIdx.x % (32 * kSumWarps));
#pragma unroll
        for (int i = 0; i < 4; ++i) total[i] += part.value[i];
      }
      store_tile(result, share, tile, total);
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerSm)
    convolve(const Element* __restrict__ x, const Element* __restrict__ y, Element* __restrict__ filter,
             void* __restrict__ workspace, Element* bias, const Element*) {
  if constexpr (kSplits > 1) let_next_kernel_start();
  const int lane = threadIdx.x % 32;
  const int along = threadIdx.x / (32 * kSumWarps);
  const int walker = blockIdx.x / kChannelBlocks;
  const Share share(blockIdx.x % kChannelBlocks, threadIdx.x / 32 % kSumWarps);
  const auto x_in = [](Word buffer) { return shared_memory() + Source::kAt + buffer * Source::kSize; };
  const auto y_in = [](Word buffer) { return shared_memory() + Gradient::kAt + buffer * Gradient::kSize; };
  if constexpr (kPositions % 16 != 0) clear_spare_positions(y_in(0));

  int octets[kRowTiles];
#pragma unroll
  for (int m = 0; m < kRowTiles; ++m) {
    const Word octet = lesser(share.first_octet + 2 * m + lane / 8 % 2, kOctets - 1);
    const Word tap = octet / kOctetsPerTap;
    octets[m] = cell_at<Source>(0, Rows::offset(tap / Cols::kWindow), Cols::offset(tap % Cols::kWindow)) +
                (share.slice * Source::kSliceLanes + octet % kOctetsPerTap * 8) * Source::kLanePitch;
  }
  const int y_row =
      (share.slice * Gradient::kSliceLanes + share.first_column) * Gradient::kLanePitch +
      (Gradient::kPlanar ? lane % 8 * Gradient::kLanePitch + (lane & 8) : lane % 16 * Gradient::kColPitch);
  float sums[kSumRows][kColumnTiles][4] = {};

  const auto load = [&](Word step, Word buffer) {
    const Position start = start_of_tile(walker + step * Walk::kWalkers);
    load_tile<Gradient>(y_in(buffer), y, {start.image, start.row, start.col, share.first_group, share.first_y});
    load_tile<Source>(x_in(buffer), x, source_corner(start, share.first_group, share.first_x));
  };

  const auto use = [&](Word /*step*/, Word buffer) {
#pragma unroll 4
    for (int round = 0; round < divide_up(kSixteens, kWarpsAlong); ++round) {
      const int first = (round * kWarpsAlong + along) * 16;
      if (kSixteens % kWarpsAlong != 0 && first >= kPositions) continue;
      const Element* const x_row = x_in(buffer) + source_block_row(first + lane / 16 * 8, lane % 8);
      Word b[kColumnTiles][2];
#pragma unroll
      for (int n = 0; n < kColumnTiles; ++n) {
        load_blocks<2, !Gradient::kPlanar>(
            b[n], y_in(buffer) + y_row + first * Gradient::kColPitch + n * 8 * Gradient::kLanePitch);
      }
#pragma unroll
      for (int m = 0; m < kSumRows; ++m) {
        Word a[4] = {kOnes, kOnes, kOnes, kOnes};
        if (m < kRowTiles) load_blocks<4, !Source::kPlanar>(a, x_row + octets[m % kRowTiles]);
#pragma unroll
        for (int n = 0; n < kColumnTiles; ++n) multiply<16>(sums[m][n], a, b[n]);
      }
    }
  };

  pipeline(tiles_of_walker(walker), load, use);
  add_up_block(sums, share, {filter, workspace, bias});
}
