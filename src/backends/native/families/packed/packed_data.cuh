// ---- The forward pass and the data gradient: positions are a product's rows, and result lanes its columns. ----

// A thread packs one cell. Shifts vary fastest, since they are neighbours in most filters.
__device__ __forceinline__ void pack_filter(const Element* filter, Cell* matrices, Word block) {
  constexpr int kSlots = Chunk::kMatrixRows / Chunk::kPlanes;  // One more than the shifts, to make pairs of entries.
  const Word index = block * Packing::kThreads + threadIdx.x;
  const Point at = point_at<Source::kPlanes, 8, kBands * kSlots>(index);
  constexpr int kEighths = kLaneBlocks * kLanes / 8;
  const int group = at.outer / kEighths;
  if (group >= kGroups) return;
  const int lane = at.outer % kEighths * 8 + at.row;
  const int plane = at.depth;
  const int band = at.col / kSlots;
  const int slot = at.col % kSlots;
  const Cell cell = gathered<1>(filter, [&](int i) {
    Place place = weight_place(group, shift_at(band * kBandShifts + slot), source_lane(plane * kCellLanes + i),
                               result_lane(lane));
    place.inside &= slot < kBandShifts;
    return place;
  });
  const int matrix = (group * kLaneBlocks + lane / kLanes) * kChunks + plane / Chunk::kPlanes * kBands + band;
  write(matrices + Index{matrix} * kMatrixCells + (slot * Chunk::kPlanes + plane % Chunk::kPlanes) * kLanes +
            lane % kLanes,
        cell);
}

extern "C" __global__ void __launch_bounds__(Packing::kThreads)
    pack(const Element* source, const Element* filter, Element*, void* workspace, const Element*, const Element*) {
  let_next_kernel_start();
  if (blockIdx.x < Packing::kMatrixBlocks) return pack_filter(filter, matrices_in(workspace), blockIdx.x);
  if constexpr (Source::kPacked) pack_planes(source, planes_in(workspace), blockIdx.x - Packing::kMatrixBlocks);
}

// An odd last entry is paired with itself, against zeros in the filter.
__device__ constexpr int pair_gap(int entry) {
  return entry_offset(lesser(entry + 1, kEntries - 1)) - entry_offset(entry);
}

__device__ constexpr bool pairs_rise() {
  for (int entry = 0; entry < kEntries; entry += 2) {
    if (pair_gap(entry) < 0) return false;
  }
  return true;
}
static_assert(pairs_rise());

__device__ __forceinline__ void start_sums(Sums (&sums)[kProducts], const Element* bias, int group, int first_lane) {
#pragma unroll
  for (int i = 0; i < kLanes / 4; ++i) {
    const int channel = result_lane(first_lane + i / 2 * 8 + threadIdx.x % 4 * 2 + i % 2).outer;
    const float start = value_at(biases_at<1>(bias, group * Result::kChannels + channel, channel >= 0), 0);
#pragma unroll
    for (int j = 0; j < 2 * kProducts; ++j) sums[j / 2][i / 2][j % 2 * 2 + i % 2] = Epilogue::kBias ? start : 0;
  }
}

__device__ __forceinline__ void multiply_tile(Sums (&sums)[kProducts], Ring& ring, int consumer) {
#if WARPGROUP_MMA
  pin_all(sums);
#pragma unroll 1
  for (int chunk = 0; chunk < kChunks; ++chunk) {
    const Word matrix = shared_address(ring.matrix()) / 16;
    wait_for_barrier(ring.filled(), ring.parity);
    if constexpr (Source::kCopied) fence_async_proxy();
    begin_products();
#pragma unroll
    for (int entry = 0; entry < kEntries; entry += 2) {
#pragma unroll
      for (int product = 0; product < kProducts; ++product) {
        const Word rows = matrix + kMatrixCells + position_offset((consumer * kProducts + product) * 64);
        asm volatile(WARPGROUP_PRODUCT
                     : WARPGROUP_SUMS(sums[product])
                     : "l"(matrix_descriptor(rows + entry_offset(entry), pair_gap(entry))),
                       "l"(matrix_descriptor(matrix + entry * kLanes, kLanes)));
      }
    }
    commit_products();
    // Other warpgroups keep the tensor cores busy meanwhile. With products under way across the loop's end, the
    // compiler would run them one at a time.
    wait_for_products<0>();
    ring.release();
    ring.advance();
  }
  pin_all(sums);
#else
  const int row = threadIdx.x % 128 / 32 * 16 + threadIdx.x % 16;
  for (int chunk = 0; chunk < kChunks; ++chunk) {
    wait_for_barrier(ring.filled(), ring.parity);
#pragma unroll
    for (int entry = 0; entry < kEntries; entry += 2) {
      const Cell* cells = ring.planes() + entry_offset(entry) + threadIdx.x / 16 % 2 * pair_gap(entry) + row;
      Word rows[kProducts][4];
#pragma unroll
      for (int product = 0; product < kProducts; ++product) {
        const Cell* first = cells + position_offset((consumer * kProducts + product) * 64);
        load_blocks<4, false>(rows[product], reinterpret_cast<const Element*>(first));
      }
      multiply_rows(sums, rows, ring.matrix() + entry * kLanes);
    }
    ring.release();
    ring.advance();
  }
#endif
}

// Results pass through shared memory, 64 positions of Staging::kLanes lanes at a time, so that they leave in the order
// of the tensor. In NCHW, Staging::kPhases phases of a row are interleaved on the way.
__device__ constexpr int staged_at(Word position, Word lane) {
  if (!Result::kPlanar) return position * Staging::kPitch + lane;
  return lane / Staging::kPhases * Staging::kPitch + position * Staging::kPhases + lane % Staging::kPhases;
}

__device__ __forceinline__ void store_product(const Sums& sums, const Output& output, int group, int first_lane,
                                              const TileOrigin& tile, int first_position, int consumer, int& buffer) {
  constexpr int kVector = Result::kVector;
  constexpr int kAcross = 64 * Staging::kPhases / kVector;
  constexpr int kLaneStep = Result::kPlanar ? 128 / kAcross * Staging::kPhases : 2 * kVector;
  const Word thread = threadIdx.x % 128;
  const Word along = thread % kAcross * kVector;
  const int position = Result::kPlanar ? along / Staging::kPhases : thread / 2;
  const int own_lane =
      Result::kPlanar ? thread / kAcross * Staging::kPhases + along % Staging::kPhases : thread % 2 * kVector;
  const Point at = tile.at(first_position + position);
#pragma unroll
  for (int piece = 0; piece < kLanes; piece += Staging::kLanes) {
    Element* const staged = reinterpret_cast<Element*>(first_stage() + kStages * kStageCells) +
                            (2 * consumer + (buffer ^= 1)) * Staging::kElements;
#pragma unroll
    for (int i = 0; i < Staging::kLanes / 4; ++i) {
      const float* pair = sums[piece / 8 + i / 2] + i % 2 * 2;
      const int row = thread / 32 * 16 + thread % 32 / 4 + i % 2 * 8;
      const int lane = i / 2 * 8 + thread % 4 * 2;
      if constexpr (Result::kPlanar && Staging::kPhases == 1) {
        write(staged + staged_at(row, lane), finished<1>(pair));
        write(staged + staged_at(row, lane + 1), finished<1>(pair + 1));
      } else {
        write(staged + staged_at(row, lane), finished<2>(pair));
      }
    }
    sync_threads(1 + consumer, 128);
#pragma unroll
    for (int step = 0; step < Staging::kLanes; step += kLaneStep) {
      const int lane = own_lane + step;
      if (Staging::kLanes % kLaneStep != 0 && lane >= Staging::kLanes) break;
      const Place place = result_place(group, at, result_lane(first_lane + piece + lane));
      if (place.inside) output.store<kVector>(place.offset, read<Pack<kVector>>(staged + staged_at(position, lane)));
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerSm)
    convolve(const Element* source, const Element*, Element* result, void* workspace, const Element* bias,
             const Element* residual) {
  const Output output{result, residual};
  constexpr int kItems = kGroups * Tile::kCount * kLaneBlocks;
  const auto item_at = [](int item) { return point_at<1, Tile::kCount, kLaneBlocks>(item); };
  const int consumer = start_pipeline();
  Ring ring;
  if (consumer < 0) {
    if (!become_producer()) return;
    // Where a stage always gets the same matrix, it is copied once.
    constexpr bool kMatricesStay = kGroups == 1 && kBlocks % kLaneBlocks == 0 && kStages % kChunks == 0;
    int fills = 0;
    for (int item = blockIdx.x; item < kItems; item += kBlocks) {
      const auto [group, unused, tile, lane_block] = item_at(item);
      const int position = TileOrigin(tile).position;
      const Cell* matrix = matrices_in(workspace) + Index{group * kLaneBlocks + lane_block} * kChunks * kMatrixCells;
#pragma unroll 1
      for (int chunk = 0; chunk < kChunks; ++chunk, matrix += kMatrixCells) {
        fill(ring, source, workspace, group, chunk, position, kMatricesStay && fills++ >= kStages ? nullptr : matrix,
             [] {});
      }
    }
    return finish_producing();
  }
  become_consumer();
  int buffer = 0;
#pragma unroll 1
  for (int item = blockIdx.x; item < kItems; item += kBlocks) {
    const auto [group, unused, tile, lane_block] = item_at(item);
    Sums sums[kProducts];
    start_sums(sums, bias, group, lane_block * kLanes);
    multiply_tile(sums, ring, consumer);
    const TileOrigin origin(tile);
#pragma unroll
    for (int product = 0; product < kProducts; ++product) {
      store_product(sums[product], output, group, lane_block * kLanes, origin, (consumer * kProducts + product) * 64,
                    consumer, buffer);
    }
  }
}
