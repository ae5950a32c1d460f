// ---- What the tensor-core kernels share: a block's walk over tiles of positions, and the filter as a matrix. ----

constexpr int kPositions = Walk::kTileImages * Walk::kTileRows * Walk::kTileCols;
constexpr int kFilterTaps = Filter::kRows * Filter::kCols;
constexpr int kTiles = Walk::kTilesDeep * Walk::kTilesDown * Walk::kTilesAcross;

// In positions. Also a position within its tile.
struct Position {
  int image, row, col;
};

__device__ __forceinline__ Position position_at(Word index) {
  const Word line = index / Walk::kTileCols;
  return {static_cast<int>(line / Walk::kTileRows), static_cast<int>(line % Walk::kTileRows),
          static_cast<int>(index % Walk::kTileCols)};
}

__device__ __forceinline__ Position start_of_tile(Word tile) {
  const Word line = tile / Walk::kTilesAcross;
  return {static_cast<int>(line / Walk::kTilesDown * Walk::kTileImages),
          static_cast<int>(line % Walk::kTilesDown * Walk::kTileRows),
          static_cast<int>(tile % Walk::kTilesAcross * Walk::kTileCols)};
}

__device__ __forceinline__ int tiles_of_walker(int walker) {
  return kTiles % Walk::kWalkers == 0 ? kTiles / Walk::kWalkers : divide_up(kTiles - walker, Walk::kWalkers);
}

__device__ __forceinline__ Corner source_corner(const Position& start, int group, int lane) {
  return {start.image, start.row * Rows::kStep + Rows::kOrigin, start.col * Cols::kStep + Cols::kOrigin, group, lane};
}

// Where row `row` of the source's 8 x 8 block starts, for the 8 positions from `first` on and the window's first cell.
// Positions past the tile's end repeat its last.
__device__ __forceinline__ int source_block_row(int first, int row) {
  if constexpr (Source::kPlanar) return row * Source::kLanePitch + lesser(first, kPositions - 8);
  const Position at = position_at(lesser(first + row, kPositions - 1));
  return cell_at<Source>(at.image, at.row * (Rows::kStep / Rows::kSpacing), at.col * Source::kColStep);
}

// Loads kStages - 1 steps ahead of the one in use. Both functions get the step and the buffer that it has.
template <typename Load, typename Use>
__device__ __forceinline__ void pipeline(int steps, const Load& load, const Use& use) {
#pragma unroll 1
  for (int step = 1 - kStages; step < steps; ++step) {
    if (step >= (kStages == 1 ? 1 : 0)) {
      wait_for_copies<greater(kStages - 2, 0)>();
      __syncthreads();
    }
    const Word ahead = step + kStages - 1;
    if (ahead < static_cast<Word>(steps)) load(ahead, ahead % kStages);
    commit_copies();
    if constexpr (kStages == 1) {
      wait_for_copies<0>();
      __syncthreads();
    }
    if (step >= 0) use(static_cast<Word>(step), static_cast<Word>(step) % kStages);
  }
}

// Where in the filter lies the weight between lane `y` of the output side and lane `x` of the input side, or -1.
// - kMerged narrow groups share one matrix, which is zero outside its diagonal blocks.
// - In an unfolded stem, `tap` is a row of the filter and `x` a column and a channel.
// - In a folded stem (backward), `tap` is a cell of the window and `x` one of a position's pixels and a channel.
// Among partial sums, the order is NHWC and a tap has room for Filter::kSummed channels.
template <bool kAmongSums = false>
__device__ __forceinline__ int weight_at(int group, Word y, Word tap, Word x) {
  const int member = y / Filter::kOutputs;
  const int outer = x / Filter::kInputs;
  int row = tap / Filter::kCols;
  int col = tap % Filter::kCols;
  bool exists = member < Filter::kMerged && group * Filter::kMerged + member < Filter::kGroups;
  if constexpr (Source::kUnfolded) {
    row = tap;
    col = outer;
  } else if constexpr (kFolded) {
    row = tap_at<Rows>(outer / Cols::kOutputs, tap / Cols::kWindow);
    col = tap_at<Cols>(outer % Cols::kOutputs, tap % Cols::kWindow);
    exists = exists && outer < Rows::kOutputs * Cols::kOutputs;
  } else {
    exists = exists && outer == member;
  }
  if (!exists || !within(row, Filter::kRows) || !within(col, Filter::kCols)) return -1;
  constexpr int kRoom = kAmongSums ? Filter::kSummed : Filter::kInputs;
  const int first = (group * Filter::kMerged * Filter::kOutputs + y) * kFilterTaps * kRoom;
  const int channel = x % Filter::kInputs;
  const int pixel = row * Filter::kCols + col;
  return first + (kAmongSums || !Filter::kPlanar ? pixel * kRoom + channel : channel * kFilterTaps + pixel);
}
