// ---- The tensor cores need each channel as a plane, so a tensor in NHWC has a copy in NCHW in the workspace. ----

template <typename Side, typename Pointer>
__device__ __forceinline__ Pointer planes_of(Pointer tensor, void* workspace) {
  return Side::kPlanar ? tensor : static_cast<Element*>(workspace) + Side::kStart;
}

__device__ constexpr int vector_along(int size) { return lesser(8, size & -size); }

// Each image is a matrix. A thread transposes up to 8 x 8 elements in registers, and a warp 8 x 4 such patches.
template <int kRows, int kCols, typename Store>
__device__ __forceinline__ void transpose(const Element* from, Word block, const Store& store) {
  constexpr int kDown = vector_along(kRows), kAcross = vector_along(kCols);
  constexpr int kWarpsDown = divide_up(kRows, 8 * kDown), kWarpsAcross = divide_up(kCols, 4 * kAcross);
  const Word warp = block * (kPackingThreads / 32) + threadIdx.x / 32;
  const int col = (warp % kWarpsAcross * 4 + threadIdx.x % 4) * kAcross;
  const int row = (warp / kWarpsAcross % kWarpsDown * 8 + threadIdx.x / 4 % 8) * kDown;
  const int image = warp / kWarpsAcross / kWarpsDown;
  if (image >= kImages || row >= kRows || col >= kCols) return;
  const Index start = Index{image} * kRows * kCols;
  Pack<kAcross> rows[kDown];
#pragma unroll
  for (int i = 0; i < kDown; ++i) rows[i] = read<Pack<kAcross>>(from + start + Index{row + i} * kCols + col);
#pragma unroll
  for (int j = 0; j < kAcross; ++j) {
    Pack<kDown> column{};
#pragma unroll
    for (int i = 0; i < kDown; ++i) column.word[i / 2] |= (rows[i].word[j / 2] >> j % 2 * 16 & 0xffffU) << i % 2 * 16;
    store(start + Index{col + j} * kRows + row, column);
  }
}

template <typename Side>
__device__ __forceinline__ void make_planes(const Element* tensor, void* workspace, Word block) {
  Element* const planes = static_cast<Element*>(workspace) + Side::kStart;
  if constexpr (!Side::kPlanar)
    transpose<Side::kPixels, kChannels>(
        tensor, block,
        [&](Index offset, const Pack<vector_along(Side::kPixels)>& pack) { write(planes + offset, pack); });
}
