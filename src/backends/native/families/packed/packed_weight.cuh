// ---- The filter's gradient: a chunk's entries are a product's rows, dy's channels its columns, and positions are
// summed. ----

constexpr int kTilePositions = Tile::kRows * Tile::kRun;

// Here a cell is neighbouring positions of one channel. A warp packs four such cells for each of eight channels.
__device__ __forceinline__ void pack_gradient(const Element* gradient, Cell* matrices, Word block) {
  constexpr int kRows = Tile::kCount * Chunk::kMatrixRows;
  constexpr int kStretches = divide_up(kRows, Packing::kThreads / 8);
  constexpr int kBatches = divide_up(kLaneBlocks * kLanes, 8 * Packing::kEighths);
  const auto [group, unused, batch, stretch] = point_at<1, kBatches, kStretches>(block);
  const Word row = stretch * (Packing::kThreads / 8) + threadIdx.x / 8;
  if (row >= kRows) return;
  const TileOrigin tile(row / Chunk::kMatrixRows);
  const auto lane_of = [batch = batch](int i) -> int { return (batch * Packing::kEighths + i) * 8 + threadIdx.x % 8; };
  Cell cells[Packing::kEighths];
#pragma unroll
  for (int i = 0; i < Packing::kEighths; ++i) {
    cells[i] = gathered<Result::kVector>(gradient, [&, group = group](int j) {
      return result_place(group, tile.at(row % Chunk::kMatrixRows * kCellLanes + j), result_lane(lane_of(i)));
    });
  }
#pragma unroll
  for (int i = 0; i < Packing::kEighths; ++i) {
    const Word lane = lane_of(i);
    if (lane >= kLaneBlocks * kLanes) break;
    write(matrices + (Index{group * kLaneBlocks + lane / kLanes} * kRows + row) * kLanes + lane % kLanes, cells[i]);
  }
}

extern "C" __global__ void __launch_bounds__(Packing::kThreads)
    pack(const Element* source, const Element* gradient, Element*, void* workspace, Element*, const Element*) {
  let_next_kernel_start();
  if (blockIdx.x < Packing::kMatrixBlocks) return pack_gradient(gradient, matrices_in(workspace), blockIdx.x);
  if constexpr (Source::kPacked) pack_planes(source, planes_in(workspace), blockIdx.x - Packing::kMatrixBlocks);
}

// dy needs no packing if it can be copied in aligned pieces: of a row in NCHW, and of a pixel's channels in NHWC.
__device__ __forceinline__ void copy_gradient(Cell* matrix, const Element* gradient, int group, int first_lane,
                                              const TileOrigin& tile) {
  constexpr int kVector = Result::kPlanar ? greater(Result::kVector, 2) : kCellLanes;
  constexpr int kPieces = kCellLanes / kVector;
  constexpr int kSideBySide = Result::kPlanar ? 8 : lesser(32, kLanes & -kLanes);
#pragma unroll 1
  for (Word i = threadIdx.x; i < Chunk::kMatrixRows * kSideBySide * kPieces; i += kProducerThreads) {
    // In NCHW neighbouring threads go along a row, so that they share a request.
    const int row = Result::kPlanar ? i / kPieces % Chunk::kMatrixRows : i / kSideBySide;
    const int cell = Result::kPlanar ? i / (kPieces * Chunk::kMatrixRows) : i % kSideBySide;
    const int along = i % kPieces * kVector;
    const Point at = tile.at(row * kCellLanes + (Result::kPlanar ? along : cell % 8));
    const int own_lane = first_lane + (Result::kPlanar ? cell : cell / 8 * 8);
    Element* const to = reinterpret_cast<Element*>(matrix + row * Chunk::kMatrixPitch + cell) + along;
#pragma unroll
    for (int lane = 0; lane < kLanes; lane += kSideBySide) {
      const Place place = result_place(group, at, result_lane(own_lane + lane));
      copy_async<kVector * sizeof(Element)>(to + lane * kCellLanes, gradient + (place.inside ? place.offset : 0),
                                            place.inside);
    }
  }
}

// Where a warp's lanes find their part of 16 rows, in elements. Rows past the last entry repeat it, and are dropped.
struct RowOffsets {
  int upper, lower;

  __device__ static int of(Word row, int position) {
    return (entry_offset(lesser(row / kCellLanes, kEntries - 1)) + position) * kCellLanes + row % kCellLanes;
  }

  __device__ void point_at_rows(int first) {
    const int lane = threadIdx.x % 32;
    if constexpr (sizeof(Element) == 4) {
      upper = of(first + lane / 4, lane % 4);
      lower = of(first + lane / 4 + 8, lane % 4);
    } else {
      upper = of(first + lane / 8 % 2 * 8, lane / 16 * 8 + lane % 8);
    }
  }

  __device__ void load(Word (&rows)[4], const Cell* cells) const {
    const Element* elements = reinterpret_cast<const Element*>(cells);
    if constexpr (sizeof(Element) == 4) {
#pragma unroll
      for (int i = 0; i < 4; ++i)
        rows[i] = read<Word>(elements + (i % 2 == 0 ? upper : lower) + i / 2 * 4 * kCellLanes);
    } else {
      load_blocks<4, true>(rows, elements + upper);
    }
  }
};

__device__ __forceinline__ void multiply_stage(Sums (&sums)[kProducts], const Ring& ring,
                                               const RowOffsets (&offsets)[kProducts]) {
  // One set of rows is loaded while the tensor cores read the other.
  Word sets[2][kProducts][4];
#pragma unroll
  for (int step = 0; step < Chunk::kMatrixRows / 2; ++step) {
    Word(&rows)[kProducts][4] = sets[step % 2];
#pragma unroll
    for (int product = 0; product < kProducts; ++product) {
      offsets[product].load(rows[product], ring.planes() + position_offset(step * 2 * kCellLanes));
    }
#if WARPGROUP_MMA
    begin_products();
#pragma unroll
    for (int product = 0; product < kProducts; ++product) {
      asm volatile(WARPGROUP_PRODUCT
                   : WARPGROUP_SUMS(sums[product])
                   : "r"(rows[product][0]), "r"(rows[product][1]), "r"(rows[product][2]), "r"(rows[product][3]),
                     "l"(matrix_descriptor(shared_address(ring.matrix()) / 16 + step * 2 * Chunk::kMatrixPitch,
                                           Chunk::kMatrixPitch)));
    }
    commit_products();
    wait_for_products<1>();
#else
    multiply_rows(sums, rows, ring.matrix() + step * 2 * Chunk::kMatrixPitch);
#endif
  }
#if WARPGROUP_MMA
  wait_for_products<0>();
  pin_all(sums);
#endif
}

// The bias's gradient is the sum of each column of the matrices, which kBiasParts threads share.
constexpr int kBiasParts = greater(kConsumerThreads / kLanes, 1);

__device__ __forceinline__ float column_sum(const Cell* matrix) {
  const Word thread = threadIdx.x - kProducerThreads;
  float sum = 0;
#pragma unroll 4
  for (Word i = thread; i < Chunk::kMatrixRows * kLanes && thread < kBiasParts * kLanes; i += kBiasParts * kLanes) {
    const Cell cell = read<Cell>(matrix + i / kLanes * Chunk::kMatrixPitch + thread % kLanes);
#pragma unroll
    for (int j = 0; j < kCellLanes; j += 2) sum += value_at(cell, j) + value_at(cell, j + 1);
  }
  return sum;
}

template <typename Store>
__device__ __forceinline__ void store_bias(float sum, int group, int first_lane, const Store& store) {
  float* const parts = reinterpret_cast<float*>(first_stage());
  const int thread = threadIdx.x - kProducerThreads;
  sync_threads(1, kConsumerThreads);
  write(parts + thread, sum);
  sync_threads(1, kConsumerThreads);
  if (thread >= kLanes || first_lane + thread >= Result::kChannels) return;
  for (int part = 1; part < kBiasParts; ++part) sum += read<float>(parts + part * kLanes + thread);
  store(Sum::kFirstBias + group * Result::kChannels + first_lane + thread, sum);
}

// The sums pass through the ring's memory, Staging::kLanes columns at a time, so that they leave in the filter's order.
template <typename Store>
__device__ __forceinline__ void store_sums(const Sums (&sums)[kProducts], int consumer, int group, int chunk,
                                           int first_lane, const Store& store) {
  constexpr int kChunkLanes = Chunk::kPlanes * kCellLanes;
  float* const staged = reinterpret_cast<float*>(first_stage());
  const int first_row = consumer * kProducts * 64 + threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4;
#pragma unroll
  for (int piece = 0; piece < kLanes; piece += Staging::kLanes) {
    sync_threads(1, kConsumerThreads);
#pragma unroll
    for (int product = 0; product < kProducts; ++product) {
#pragma unroll
      for (int i = 0; i < Staging::kLanes / 2; ++i) {
        const int column = i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
        write(staged + column * Staging::kPitch + first_row + product * 64 + i / 2 % 2 * 8,
              sums[product][piece / 8 + i / 4][i % 4]);
      }
    }
    sync_threads(1, kConsumerThreads);
#pragma unroll 1
    for (Word i = threadIdx.x - kProducerThreads; i < kBandShifts * kChunkLanes; i += kConsumerThreads) {
      const int shift = Filter::kPlanar ? i % kBandShifts : i / kChunkLanes;
      const int lane = Filter::kPlanar ? i / kBandShifts : i % kChunkLanes;
      const Place first = weight_place(group, shift_at(chunk % kBands * kBandShifts + shift),
                                       source_lane(chunk / kBands * kChunkLanes + lane), Point{first_lane + piece});
      if (!first.inside) continue;
#pragma unroll 8
      for (int column = 0; column < Staging::kLanes; ++column) {
        if (first_lane + piece + column >= Result::kChannels) break;
        store(first.offset + column * Filter::kOuterStride,
              read<float>(staged + column * Staging::kPitch + shift * kChunkLanes + lane));
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerSm)
    convolve(const Element* source, const Element* gradient, Element* filter, void* workspace, Element* bias,
             const Element*) {
  const Point block = point_at<kGroups, kLaneBlocks, kChunks>(blockIdx.x);
  const int split = block.outer, group = block.depth, lane_block = block.row, chunk = block.col;
  const int consumer = start_pipeline();
  let_next_kernel_start();
  Ring ring;
  if (consumer < 0) {
    if (!become_producer()) return;
    const Cell* matrices =
        matrices_in(workspace) + Index{group * kLaneBlocks + lane_block} * Tile::kCount * kMatrixCells;
#pragma unroll 1
    for (int tile = split; tile < Tile::kCount; tile += kSplits) {
      const TileOrigin origin(tile);
      fill(ring, source, workspace, group, chunk, origin.position,
           Result::kDirect ? nullptr : matrices + Index{tile} * kMatrixCells, [&] {
             if constexpr (Result::kDirect) copy_gradient(ring.matrix(), gradient, group, lane_block * kLanes, origin);
           });
    }
    return finish_producing();
  }
  become_consumer();
  RowOffsets offsets[kProducts];
#pragma unroll
  for (int product = 0; product < kProducts; ++product) {
    offsets[product].point_at_rows((consumer * kProducts + product) * 64 + threadIdx.x % 128 / 32 * 16);
  }
  Sums sums[kProducts] = {};
  const bool makes_bias = Sum::kBiases > 0 && chunk == 0;
  float bias_sum = 0;
#pragma unroll 1
  for (int tile = split; tile < Tile::kCount; tile += kSplits) {
    wait_for_barrier(ring.filled(), ring.parity);
    if constexpr (Result::kDirect) fence_async_proxy();
    if (makes_bias) bias_sum += column_sum(ring.matrix());
    __syncwarp();
    multiply_stage(sums, ring, offsets);
    ring.release();
    ring.advance();
  }
  const auto store = [&](int index, float sum) { Gradients{filter, workspace, bias}.store(split, index, sum); };
  store_sums(sums, consumer, group, chunk, lane_block * kLanes, store);
  if (makes_bias) store_bias(bias_sum, group, lane_block * kLanes, store);
}
