// ---- The grid. Packing turns any convolution into one of stride 1 with no borders, over a flat grid of positions.
// A position has lanes, which are channels times the phases of a stride or of an unfolded filter. A plane has one cell
// of lanes for every position. A filter tap is then a shift.

constexpr int kSlicePitch = Rows::kPitch * Cols::kPitch;
constexpr int kImagePitch = Depth::kPitch * kSlicePitch;

struct Point {
  int outer, depth, row, col;  // The first is an image or a channel.
};

template <int kDepths, int kRows, int kCols>
__device__ constexpr Point point_at(Word index) {
  return {static_cast<int>(index / (kCols * kRows * kDepths)), static_cast<int>(index / (kCols * kRows) % kDepths),
          static_cast<int>(index / kCols % kRows), static_cast<int>(index % kCols)};
}

__device__ constexpr Point position_at(int index) { return point_at<Depth::kPitch, Rows::kPitch, Cols::kPitch>(index); }

// A lane's channel and phases, in the order of the tensor's memory. The channel is negative past the last lane.
template <typename Side, int kDepths, int kRows, int kCols>
__device__ constexpr Point lane_at(Word lane) {
  Point point = point_at<kDepths, kRows, kCols>(Side::kPlanar ? lane : lane / Side::kChannels);
  if (!Side::kPlanar) point.outer = lane % Side::kChannels;
  if (lane >= Side::kChannels * kDepths * kRows * kCols) point.outer = -1;
  return point;
}

__device__ constexpr Point source_lane(int lane) {
  return lane_at<Source, Depth::kSourcePhases, Rows::kSourcePhases, Cols::kSourcePhases>(lane);
}

__device__ constexpr Point result_lane(int lane) {
  return lane_at<Result, Depth::kResultPhases, Rows::kResultPhases, Cols::kResultPhases>(lane);
}

template <typename Axis>
__device__ constexpr int source_pixel(int position, int phase) {
  return position * Axis::kSourceStep + Axis::kSourceOrigin + phase * Axis::kPhaseGap;
}

template <typename Axis>
__device__ constexpr int result_pixel(int position, int phase) {
  return position * Axis::kResultPhases + Axis::kResultOrigin + phase;
}

template <typename Side>
__device__ constexpr Place place_in(int outer, int channel, int depth, int row, int col, bool inside) {
  return {Index{outer} * Side::kOuterStride + Index{channel} * Side::kChannelStride +
              Index{depth} * Side::kDepthStride + Index{row} * Side::kRowStride + Index{col} * Side::kColStride,
          inside && within(depth, Side::kDepths) && within(row, Side::kRows) && within(col, Side::kCols)};
}

__device__ constexpr Place source_place(int group, Point at, Point lane) {
  return place_in<Source>(at.outer, group * Source::kChannels + lane.outer, source_pixel<Depth>(at.depth, lane.depth),
                          source_pixel<Rows>(at.row, lane.row), source_pixel<Cols>(at.col, lane.col),
                          at.outer < kImages && lane.outer >= 0);
}

__device__ constexpr Place result_place(int group, Point at, Point lane) {
  return place_in<Result>(at.outer, group * Result::kChannels + lane.outer, result_pixel<Depth>(at.depth, lane.depth),
                          result_pixel<Rows>(at.row, lane.row), result_pixel<Cols>(at.col, lane.col),
                          at.outer < kImages && lane.outer >= 0);
}

// The filter tap that joins a source phase and a result phase under a shift. It is out of range if none does.
template <typename Axis>
__device__ constexpr int tap_between(int shift, int source_phase, int result_phase) {
  const int source = source_pixel<Axis>(shift * Axis::kShiftGap, source_phase);
  const int reach = Axis::kPad + (kBackward ? result_pixel<Axis>(0, result_phase) - source * Axis::kStride : source);
  return reach % Axis::kDilation == 0 ? reach / Axis::kDilation : -1;
}

__device__ constexpr Place weight_place(int group, Point shift, Point source, Point result) {
  const int k = kBackward ? source.outer : result.outer;
  return place_in<Filter>(group * Filter::kChannels + k, kBackward ? result.outer : source.outer,
                          tap_between<Depth>(shift.depth, source.depth, result.depth),
                          tap_between<Rows>(shift.row, source.row, result.row),
                          tap_between<Cols>(shift.col, source.col, result.col), source.outer >= 0 && result.outer >= 0);
}

// ---- Tiles of positions, and the chunks in which the sum over lanes and shifts is taken. ----

// A chunk is Chunk::kPlanes planes under a band of shifts. An entry is one plane under one shift.
constexpr int kBandShifts = Chunk::kDepthShifts * Chunk::kRowShifts * Cols::kShifts;
constexpr int kBands = Depth::kShifts * Rows::kShifts * Cols::kShifts / kBandShifts;
constexpr int kChunks = Source::kPlanes / Chunk::kPlanes * kBands;
constexpr int kEntries = kBandShifts * Chunk::kPlanes;

__device__ constexpr Point shift_at(int index) { return point_at<Depth::kShifts, Rows::kShifts, Cols::kShifts>(index); }

// Where an entry starts among a stage's cells.
__device__ constexpr int entry_offset(int entry) {
  const Point shift = shift_at(entry / Chunk::kPlanes);
  return entry % Chunk::kPlanes * Chunk::kPlanePitch + shift.depth * Chunk::kLines * Chunk::kSpan +
         shift.row * Rows::kShiftGap * (Tile::kRows > 1 ? Chunk::kSpan : Cols::kPitch) + shift.col * Cols::kShiftGap;
}

// A tile is Tile::kRows runs of Tile::kRun positions, one under the other. A lone run may go on across rows and images.
struct TileOrigin {
  int position, row, along;

  __device__ explicit TileOrigin(int tile) {
    const Point at = point_at<Tile::kDeep, Tile::kDown, Tile::kAcross>(tile);
    row = at.row * Tile::kRows;
    along = at.col * Tile::kRun;
    position = at.outer * kImagePitch + at.depth * kSlicePitch + row * Cols::kPitch + along;
  }

  // A position that is left to another tile counts as past the last image.
  __device__ Point at(Word index) const {
    Point point = position_at(position + index / Tile::kRun * Cols::kPitch + index % Tile::kRun);
    if (along + index % Tile::kRun >= Tile::kLength || row + index / Tile::kRun >= Result::kGridRows) {
      point.outer = kImages;
    }
    return point;
  }
};

// Where a tile's position is among an entry's cells.
__device__ constexpr int position_offset(Word index) { return index / Tile::kRun * Chunk::kSpan + index % Tile::kRun; }

// The workspace holds any partial sums, then the planes, then the matrices: filters or, for their gradient, dy.
__device__ __forceinline__ Cell* planes_in(void* workspace) { return static_cast<Cell*>(workspace) + kPlanesStart; }
__device__ __forceinline__ Cell* matrices_in(void* workspace) { return static_cast<Cell*>(workspace) + kMatricesStart; }

// A thread packs a few planes at one position, so that a warp reads along a row.
__device__ __forceinline__ void pack_planes(const Element* source, Cell* planes, Word block) {
  constexpr int kBatches = divide_up(Source::kPlanes, Packing::kPlanes);
  constexpr int kStretches = divide_up(Source::kPositions, Packing::kThreads);
  // Channels-last batches share cache lines, so they run side by side.
  const int batch = Source::kPlanar ? block / kStretches % kBatches : block % kBatches;
  const int stretch = Source::kPlanar ? block % kStretches : block / kBatches % kStretches;
  const int group = block / (kStretches * kBatches);
  const int position = stretch * Packing::kThreads + threadIdx.x;
  if (position >= Source::kPositions) return;
  const Point at = position_at(position);
  Cell cells[Packing::kPlanes];
#pragma unroll
  for (int i = 0; i < Packing::kPlanes; ++i) {
    const int first = (batch * Packing::kPlanes + i) * kCellLanes;
    cells[i] =
        gathered<Source::kVector>(source, [&](int j) { return source_place(group, at, source_lane(first + j)); });
  }
#pragma unroll
  for (int i = 0; i < Packing::kPlanes; ++i) {
    const int plane = batch * Packing::kPlanes + i;
    if (plane >= Source::kPlanes) break;
    write(planes + Index{group * Source::kPlanes + plane} * Source::kPositions + position, cells[i]);
  }
}
