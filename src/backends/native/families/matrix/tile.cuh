// ---- Tiles: boxes of a tensor in shared memory, from which the tensor cores read 8 x 8 blocks. ----
//
// A tile has cells (images x rows x columns) and lanes (kSlices groups of kSliceLanes channels). What lies outside the
// tensor is zero. Its lanes lie side by side, unless it is kPlanar: then its cells do.

// Where a tile starts in its tensor.
struct Corner {
  int image, row, col, group, lane;
};

// A cell's or a lane's share of an element's two addresses.
struct Place {
  int shared, global;
  bool inside;
};

// Columns are sorted by their remainder of kColStep, so that a strided read meets every bank.
template <typename Tile>
__device__ constexpr int cell_at(int image, int row, Word col) {
  const int slot = col % Tile::kColStep * divide_up(Tile::kTileCols, Tile::kColStep) + col / Tile::kColStep;
  return image * Tile::kImagePitch + row * Tile::kRowPitch + slot * Tile::kColPitch;
}

template <typename Tile>
__device__ __forceinline__ Place place_of_cell(const Corner& corner, int image, int row, int col) {
  const int n = corner.image + image;
  const int h = corner.row + row * Tile::kRowSpacing;
  const int w = corner.col + col * Tile::kColSpacing;
  // With a 1x1 filter all pixels form one row, which in NCHW runs on from each image's plane to the next.
  const int offset = Tile::kPlane > 0
                         ? w / Word{greater(Tile::kPlane, 1)} * Tile::kImageStride + w % Word{greater(Tile::kPlane, 1)}
                         : n * Tile::kImageStride + h * Tile::kRowStride + w * Tile::kColStride;
  const bool inside = n < Tile::kImages && within(h, Tile::kHeight) && (Tile::kUnfolded || within(w, Tile::kWidth));
  return {cell_at<Tile>(image, row, col), offset, inside};
}

template <typename Tile>
__device__ __forceinline__ Place place_of_cell(const Corner& corner, Word cell) {
  const Word line = cell / Tile::kTileCols;
  return place_of_cell<Tile>(corner, line / Tile::kTileRows, line % Tile::kTileRows, cell % Tile::kTileCols);
}

// How many of the channels from this lane on exist.
template <typename Tile>
__device__ __forceinline__ int channels_left(const Corner& corner, Word lane) {
  const int in_group = corner.lane + lane % Tile::kSliceLanes;
  const int group = corner.group + lane / Tile::kSliceLanes;
  return lesser(Tile::kGroupWidth, Tile::kChannels - group * Tile::kGroupWidth) - in_group;
}

template <typename Tile>
__device__ __forceinline__ Place place_of_lane(const Corner& corner, Word lane) {
  const int channel =
      (corner.group + lane / Tile::kSliceLanes) * Tile::kGroupWidth + corner.lane + lane % Tile::kSliceLanes;
  return {static_cast<int>(lane) * Tile::kLanePitch, channel * Tile::kChannelStride,
          channels_left<Tile>(corner, lane) > 0};
}

// Visits the tile in vectors of kVector elements that are neighbours both in the tensor and in shared memory.
template <typename Tile, typename Visit>
__device__ __forceinline__ void for_each_vector(const Corner& corner, const Visit& visit) {
  constexpr int kCells = Tile::kTileImages * Tile::kTileRows * Tile::kTileCols;
  constexpr int kLanes = Tile::kSlices * Tile::kSliceLanes;
  constexpr int kInner = (Tile::kPlanar ? kCells : kLanes) / Tile::kVector;
  constexpr int kOuter = Tile::kPlanar ? kLanes : kCells;
  constexpr int kSpan = lesser(kInner, kThreads);
  constexpr int kAtOnce = kThreads / kSpan;
  if (threadIdx.x >= kSpan * kAtOnce) return;
#pragma unroll 1
  for (Word inner = threadIdx.x % kSpan; inner < kInner; inner += kSpan) {
    const Place fixed = Tile::kPlanar ? place_of_cell<Tile>(corner, inner * Tile::kVector)
                                      : place_of_lane<Tile>(corner, inner * Tile::kVector);
#pragma unroll 4
    for (int round = 0; round < divide_up(kOuter, kAtOnce); ++round) {
      const Word outer = round * kAtOnce + threadIdx.x / kSpan;
      const Place moving = Tile::kPlanar ? place_of_lane<Tile>(corner, outer) : place_of_cell<Tile>(corner, outer);
      if (kOuter % kAtOnce != 0 && outer >= kOuter) continue;
      visit(fixed.shared + moving.shared, fixed.global + moving.global, fixed.inside && moving.inside);
    }
  }
}

// For what passes through registers: issues many items' loads before it uses any, since they take long to arrive.
template <int kItems, int kLoads, typename Fetch, typename Put>
__device__ __forceinline__ void in_batches(const Fetch& fetch, const Put& put) {
  constexpr int kMostLoads = 36;
  constexpr int kRounds = divide_up(kItems, kThreads);
  constexpr int kBatch = divide_up(kRounds, divide_up(kRounds, greater(kMostLoads / kLoads, 1)));
#pragma unroll 1
  for (int first = 0; first < kRounds; first += kBatch) {
    Word loaded[kBatch][kLoads];
#pragma unroll
    for (int b = 0; b < kBatch; ++b) {
      const Word item = (first + b) * kThreads + threadIdx.x;
      fetch(item, item < kItems, loaded[b]);
    }
#pragma unroll
    for (int b = 0; b < kBatch; ++b) {
      const Word item = (first + b) * kThreads + threadIdx.x;
      if (item < kItems) put(item, loaded[b]);
    }
  }
}

// The low or the high halves of 8 words, side by side.
__device__ __forceinline__ Pack<8> octet_of(const Word* words, bool high = false) {
  Pack<8> octet;
#pragma unroll
  for (int i = 0; i < 4; ++i) octet.word[i] = __byte_perm(words[2 * i], words[2 * i + 1], high ? 0x7632 : 0x5410);
  return octet;
}

// For channels that are not neighbours in the tensor. An item is 8 channels of kVector (1 or 2) neighbouring pixels.
template <typename Tile>
__device__ __forceinline__ void gather_tile(Element* tile, const Element* tensor, const Corner& corner) {
  constexpr int kPerRow = divide_up(Tile::kTileCols + Tile::kLead, Tile::kVector);
  constexpr int kPerOctet = Tile::kTileImages * Tile::kTileRows * kPerRow;
  const auto col_of = [](Word item) { return static_cast<int>(item % kPerRow) * Tile::kVector - Tile::kLead; };
  const auto row_of = [](Word item) { return item / kPerRow % Tile::kTileRows; };
  const auto image_of = [](Word item) { return item % kPerOctet / (kPerRow * Tile::kTileRows); };
  const auto lane_of = [](Word item) { return item / kPerOctet * 8; };
  in_batches<kPerOctet * Tile::kSlices * Tile::kSliceLanes / 8, 8>(
      [&](Word item, bool exists, Word* loaded) {
        const Place cell = place_of_cell<Tile>(corner, image_of(item), row_of(item), col_of(item));
        const Element* const first = tensor + (cell.global + place_of_lane<Tile>(corner, lane_of(item)).global);
        const int channels = exists && cell.inside ? channels_left<Tile>(corner, lane_of(item)) : 0;
        constexpr bool kWholeOctets = Tile::kGroupWidth % 8 == 0 && Tile::kChannels % 8 == 0;
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          loaded[i] =
              read_or_zero<Tile::kVector>(first + i * Tile::kChannelStride, channels > (kWholeOctets ? 0 : i)).word[0];
        }
      },
      [&](Word item, const Word* loaded) {
#pragma unroll
        for (int i = 0; i < Tile::kVector; ++i) {
          const int col = col_of(item) + i;
          if (!within(col, Tile::kTileCols)) continue;
          write(tile + cell_at<Tile>(image_of(item), row_of(item), col) + lane_of(item), octet_of(loaded, i == 1));
        }
      });
}

// For a stem, whose few channels would leave the tensor cores idle: a cell's lanes are a whole row of the filter's
// window, so that the filter has one column and kCols x kInputs channels. That row is one run of elements in NHWC and a
// run a channel in NCHW. With a kVector of 2, runs are read in pairs, from kLead elements before their start.
template <typename Tile>
__device__ __forceinline__ void unfold_tile(Element* tile, const Element* tensor, const Corner& corner) {
  constexpr int kLanes = Filter::kCols * Filter::kInputs;
  constexpr int kRuns = Tile::kChannelStride == 1 ? 1 : Filter::kInputs;
  constexpr int kPerRun = divide_up(kLanes / kRuns + Tile::kLead, Tile::kVector);
  in_batches<Tile::kTileImages * Tile::kTileRows * Tile::kTileCols, kRuns * kPerRun>(
      [&](Word item, bool exists, Word* loaded) {
        const Place cell = place_of_cell<Tile>(corner, item);
        const int start = (corner.col + item % Tile::kTileCols * Tile::kColSpacing) * Tile::kColStride;
#pragma unroll
        for (int i = 0; i < kPerRun; ++i) {
          const int offset = Tile::kVector == 2 ? 2 * i - Tile::kLead
                                                : i / Tile::kColStride * Filter::kColDilation * Tile::kColStride +
                                                      i % Tile::kColStride;
          const bool inside = exists && cell.inside && within(start + offset, Tile::kWidth * Tile::kColStride);
#pragma unroll
          for (int run = 0; run < kRuns; ++run) {
            const Element* const from = tensor + cell.global + (run * Tile::kChannelStride + offset);
            loaded[run * kPerRun + i] = read_or_zero<Tile::kVector>(from, inside).word[0];
          }
        }
      },
      [&](Word item, const Word* loaded) {
        const auto word_of = [&](int lane) {
          return lane < kLanes ? loaded[lane % kRuns * kPerRun + (lane / kRuns + Tile::kLead) / Tile::kVector] : 0;
        };
        const auto half_of = [&](int lane) { return (lane / kRuns + Tile::kLead) % Tile::kVector == 0 ? 0x10 : 0x32; };
#pragma unroll
        for (int first = 0; first < Tile::kSliceLanes; first += 8) {
          Pack<8> octet;
#pragma unroll
          for (int lane = first; lane < first + 8; lane += 2) {
            octet.word[lane % 8 / 2] =
                __byte_perm(word_of(lane), word_of(lane + 1), half_of(lane) | (half_of(lane + 1) | 0x44) << 8);
          }
          write(tile + place_of_cell<Tile>(corner, item).shared + first, octet);
        }
      });
}

template <typename Tile>
__device__ __forceinline__ void load_tile(Element* tile, const Element* tensor, const Corner& corner) {
  if constexpr (Tile::kUnfolded) {
    unfold_tile<Tile>(tile, tensor, corner);
  } else if constexpr (Tile::kGathered) {
    gather_tile<Tile>(tile, tensor, corner);
  } else {
    for_each_vector<Tile>(corner, [&](int shared, int global, bool inside) {
      copy_async<Tile::kVector * sizeof(Element)>(tile + shared, tensor + (inside ? global : 0), inside);
    });
  }
}
