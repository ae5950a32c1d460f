// ---- The producer. It copies the planes if they are packed, and otherwise takes them from the tensor. ----

constexpr int kLinesOfPlane = Chunk::kDepthShifts * Chunk::kLines;
constexpr int kLines = Chunk::kPlanes * kLinesOfPlane;

// From a chunk's first position to that of one of its lines.
__device__ constexpr int line_position(Word line) {
  return line % kLinesOfPlane / Chunk::kLines * Depth::kShiftGap * kSlicePitch + line % Chunk::kLines * Cols::kPitch;
}

__device__ constexpr int line_offset(Word line) {
  return line / kLinesOfPlane * Chunk::kPlanePitch + line % kLinesOfPlane * Chunk::kSpan;
}

__device__ __forceinline__ void copy_planes(const Ring& ring, const Cell* planes) {
  const auto from = [&](Word line) {
    return planes + Index{line / kLinesOfPlane} * Source::kPositions + line_position(line);
  };
#if WARPGROUP_MMA
#pragma unroll 1
  for (int line = threadIdx.x; line < kLines && threadIdx.x < 32; line += 32) {
    copy_bulk(ring.planes() + line_offset(line), from(line), 16 * Chunk::kSpan, ring.filled());
  }
#else
  for (Word i = threadIdx.x; i < kLines * Chunk::kSpan; i += kProducerThreads) {
    copy_async<16>(ring.planes() + line_offset(i / Chunk::kSpan) + i % Chunk::kSpan,
                   from(i / Chunk::kSpan) + i % Chunk::kSpan, true);
  }
#endif
}

// Where a cell already lies in the tensor. Only eight neighbouring threads can share a request, so they take one pixel.
__device__ __forceinline__ void copy_cells(Cell* to, const Element* source, int group, int plane, int position) {
  constexpr int kCells = kLinesOfPlane * Chunk::kSpan;
  constexpr int kSideBySide = lesser(8, Chunk::kPlanes & -Chunk::kPlanes);
#pragma unroll 1
  for (Word i = threadIdx.x; i < kCells * kSideBySide; i += kProducerThreads) {
    const Word cell = i / kSideBySide;
    const int own = i % kSideBySide;
    const Point at = position_at(position + line_position(cell / Chunk::kSpan) + cell % Chunk::kSpan);
#pragma unroll
    for (int next = 0; next < Chunk::kPlanes; next += kSideBySide) {
      const Place place = source_place(group, at, source_lane((plane + own + next) * kCellLanes));
      copy_async<16>(to + (own + next) * Chunk::kPlanePitch + cell, source + (place.inside ? place.offset : 0),
                     place.inside);
    }
  }
}

// All of a batch's loads are under way before its first store waits for one.
template <int kCount, typename Load, typename Store>
__device__ __forceinline__ void in_batches(const Load& load, const Store& store) {
#pragma unroll
  for (int first = 0; first < kCount; first += Source::kBatch) {
    decltype(load(0)) loaded[Source::kBatch];
#pragma unroll
    for (int i = 0; i < lesser(Source::kBatch, kCount - first); ++i) loaded[i] = load(first + i);
#pragma unroll
    for (int i = 0; i < lesser(Source::kBatch, kCount - first); ++i) store(first + i, loaded[i]);
  }
}

// A thread makes the cells of one position.
__device__ __forceinline__ void gather_planes(Cell* to, const Element* source, int group, int plane, int position) {
  constexpr int kCells = kLinesOfPlane * Chunk::kSpan;
  const auto cell_of = [](int item) -> Word { return item / Chunk::kPlanes * kProducerThreads + threadIdx.x; };
  in_batches<divide_up(kCells, kProducerThreads) * Chunk::kPlanes>(
      [&](int item) {
        const Word cell = cell_of(item);
        Point at = position_at(position + line_position(cell / Chunk::kSpan) + cell % Chunk::kSpan);
        if (cell >= kCells) at.outer = kImages;
        const int first = (plane + item % Chunk::kPlanes) * kCellLanes;
        return gathered<Source::kVector>(source,
                                         [&](int i) { return source_place(group, at, source_lane(first + i)); });
      },
      [&](int item, const Cell& cell) {
        if (cell_of(item) < kCells) write(to + item % Chunk::kPlanes * Chunk::kPlanePitch + cell_of(item), cell);
      });
}

__device__ __forceinline__ void transpose_planes(Cell* to, const Element* source, int group, int plane, int position) {
  constexpr int kPixels = Source::kPixels;
  // Vectors start on their own edges in the tensor, which is this far before a line.
  constexpr int kSkew = (Cols::kSourceOrigin % kPixels + kPixels) % kPixels;
  constexpr int kAlong = divide_up(Chunk::kSpan + kSkew, kPixels);
  // Neighbouring threads take different lines, whose cells are in different banks.
  constexpr int kSideBySide = lesser(kPixels, kLines & -kLines);
  const auto patch_of = [](int item) {
    return point_at<1, kAlong, kSideBySide>(item * kProducerThreads + threadIdx.x);
  };
  in_batches<divide_up(kLines * kAlong, kProducerThreads)>(
      [&](int item) {
        const Point own = patch_of(item);
        const int line = own.outer * kSideBySide + own.col;
        // Counted in pixels, a row's left border is the end of the row before it.
        const int shifted = position + line_position(line) + own.row * kPixels - kSkew + Cols::kSourceOrigin;
        Point at = position_at(shifted);
        at.col -= Cols::kSourceOrigin;
        if (shifted < 0 || line >= kLines) at.outer = kImages;
        Patch<kPixels> patch;
#pragma unroll
        for (int i = 0; i < kCellLanes; ++i) {
          const Place place = source_place(group, at, source_lane((plane + line / kLinesOfPlane) * kCellLanes + i));
          patch.lanes[i] = read_or_zero<kPixels>(source + place.offset, place.inside);
        }
        return patch;
      },
      [&](int item, const Patch<kPixels>& patch) {
        const Point own = patch_of(item);
        const int line = own.outer * kSideBySide + own.col;
#pragma unroll
        for (int pixel = 0; pixel < kPixels; ++pixel) {
          const int along = own.row * kPixels + pixel - kSkew;
          if (line < kLines && within(along, Chunk::kSpan)) write(to + line_offset(line) + along, patch.cell(pixel));
        }
      });
}

// Fills the next stage with a chunk of a tile and its halo, and with `matrix` unless that is null. `copy_more` may
// start asynchronous copies into the stage.
template <typename CopyMore>
__device__ __forceinline__ void fill(Ring& ring, const Element* source, void* workspace, int group, int chunk,
                                     int position, const Cell* matrix, const CopyMore& copy_more) {
  const Point band = shift_at(chunk % kBands * kBandShifts);
  const int plane = chunk / kBands * Chunk::kPlanes;
  position += band.depth * Depth::kShiftGap * kSlicePitch + band.row * Rows::kShiftGap * Cols::kPitch;
  wait_for_barrier(ring.emptied(), ring.parity ^ 1);
#if WARPGROUP_MMA
  if (threadIdx.x == 0) {
    arrive_expecting(ring.filled(),
                     16 * ((Source::kPacked ? kLines * Chunk::kSpan : 0) + (matrix != nullptr ? kMatrixCells : 0)));
    if (matrix != nullptr) copy_bulk(ring.matrix(), matrix, 16 * kMatrixCells, ring.filled());
  }
  __syncwarp();
#else
  if (matrix != nullptr) {
    for (int i = threadIdx.x; i < kMatrixCells; i += kProducerThreads)
      copy_async<16>(ring.matrix() + i, matrix + i, true);
  }
#endif
  if constexpr (Source::kCopied) copy_cells(ring.planes(), source, group, plane, position);
  if constexpr (Source::kPacked) {
    copy_planes(ring, planes_in(workspace) + Index{group * Source::kPlanes + plane} * Source::kPositions + position);
  }
  copy_more();
  if constexpr (kThreadsCopy) arrive_after_copies(ring.filled());
  if constexpr (Source::kGathered) {
    if constexpr (Source::kPixels > 1) {
      transpose_planes(ring.planes(), source, group, plane, position);
    } else {
      gather_planes(ring.planes(), source, group, plane, position);
    }
    fence_async_proxy();
    arrive_if(true, ring.filled());
  }
  ring.advance();
}

// A thread may not end while its copies are under way.
__device__ __forceinline__ void finish_producing() {
  if constexpr (kThreadsCopy) {
    commit_copies();
    wait_for_copies<0>();
  }
}
