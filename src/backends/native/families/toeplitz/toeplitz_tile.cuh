// ---- Depthwise layers on the tensor cores. ----
// A row of the filter acts on a row of pixels as a banded (Toeplitz) matrix. In blocks of 8 x 8, that matrix has
// kDiagonals different ones: result block n takes the source blocks from n on. A thread block keeps one channel, and
// its tile is some images, slices and rows, which together are the lines, of kResultBlocks blocks of 8 pixels each.

constexpr int kFilterRows = Depth::kTaps * Rows::kTaps;
constexpr int kLines = kTileImages * Depth::kTile * Rows::kTile;
constexpr int kSourceDepths = Depth::kTile + (Depth::kTaps - 1) * Depth::kDilation;
constexpr int kSourceRows = Rows::kTile + (Rows::kTaps - 1) * Rows::kDilation;
constexpr int kSourceLines = kTileImages * kSourceDepths * kSourceRows;

// Source block `block` of a line is kept, and is among those that result block `result` takes.
__device__ constexpr bool meets(int block, int result) {
  return block < kEndBlock && within(block - result, kDiagonals);
}

struct Tile {
  int channel, image, depth, row, col;

  __device__ Tile(int tile_channel, Word index) : channel(tile_channel) {
    col = index % Cols::kTiles * Cols::kTile;
    row = index / Cols::kTiles % Rows::kTiles * Rows::kTile;
    depth = index / (Cols::kTiles * Rows::kTiles) % Depth::kTiles * Depth::kTile;
    image = index / (Cols::kTiles * Rows::kTiles * Depth::kTiles) * kTileImages;
  }

  // The offset of a pixel in one of the tile's lines, or -1 outside the tensor.
  template <bool kIsSource>
  __device__ Index offset(Word line, int along) const {
    constexpr int kTileRows = kIsSource ? kSourceRows : Rows::kTile;
    constexpr int kTileDepths = kIsSource ? kSourceDepths : Depth::kTile;
    constexpr int kDepths = kIsSource ? Depth::kSourceSize : Depth::kResultSize;
    constexpr int kRows = kIsSource ? Rows::kSourceSize : Rows::kResultSize;
    constexpr int kCols = kIsSource ? Cols::kSourceSize : Cols::kResultSize;
    const int n = image + line / (kTileRows * kTileDepths);
    const int z = depth + line / kTileRows % kTileDepths + (kIsSource ? Depth::kOrigin : 0);
    const int y = row + line % kTileRows + (kIsSource ? Rows::kOrigin : 0);
    const int x = col + along + (kIsSource ? Cols::kOrigin - kSkew + 8 * kFirstBlock : 0);
    const bool inside =
        n < lesser(image + kTileImages, kImages) && within(z, kDepths) && within(y, kRows) && within(x, kCols);
    return inside ? (Index{n} * kChannels + channel) * (kDepths * kRows * kCols) + ((z * kRows + y) * kCols + x) : -1;
  }
};

template <bool kIsSource, int kCount, int kBlocks, int kPitch, int kVector>
__device__ __forceinline__ void load_lines(Element* to, const Element* tensor, const Tile& tile) {
  constexpr int kAcross = 8 * kBlocks / kVector;
#pragma unroll 4
  for (Word i = threadIdx.x; i < kCount * kAcross; i += kThreads) {
    const Index offset = tile.offset<kIsSource>(i / kAcross, i % kAcross * kVector);
    Element* const place = to + i / kAcross * kPitch + i % kAcross * kVector;
    if constexpr (kVector == 1) {
      write(place, read_or_zero<1>(tensor + offset, offset >= 0));
    } else {
      copy_async<2 * kVector>(place, tensor + (offset >= 0 ? offset : 0), offset >= 0);
    }
  }
}

__device__ __forceinline__ void load_source(const Element* source, const Tile& tile) {
  load_lines<true, kSourceLines, kSourceBlocks, kSourcePitch, kSourceVector>(shared_memory(), source, tile);
}

// The source line under a result line and the filter's first row. Lines past the tile's last get its first.
__device__ __forceinline__ const Element* source_line(Word line) {
  if (line >= kLines) line = 0;
  const int slice = line / (Rows::kTile * Depth::kTile) * kSourceDepths + line / Rows::kTile % Depth::kTile;
  return shared_memory() + (slice * kSourceRows + line % Rows::kTile) * kSourcePitch;
}

__device__ constexpr int filter_row_offset(Word row) {
  return (row / Rows::kTaps * Depth::kDilation * kSourceRows + row % Rows::kTaps * Rows::kDilation) * kSourcePitch;
}
