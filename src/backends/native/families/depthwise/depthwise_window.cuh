// ---- Depthwise: a thread takes kLanes channels of one patch of results, and holds its whole window in registers. ----
//
// A block is kColumns runs of kLanes channels by kWorkers patches. Small NCHW planes pass through shared memory
// (kStaged), because their rows are too short for a warp to read or write well. A large filter is taken in kBands bands
// of rows: Rows describes the first, and each later one sees the source kBandShift rows further on. In 3D, a
// patch lies in one slice, and each tap in depth has its own kRowBands bands.

constexpr int kTaps = Rows::kTaps * Cols::kTaps;
constexpr int kBlockChannels = kColumns * kLanes;
constexpr int kChannelBlocks = divide_up(kChannels, kBlockChannels);
constexpr int kPatchRows = divide_up(Patched::kHeight, Rows::kOutputs);
constexpr int kPatchCols = divide_up(Patched::kWidth, Cols::kOutputs);
constexpr int kStagedImages = kWorkers / (kPatchRows * kPatchCols);

// Neighbouring threads take neighbouring addresses.
__device__ constexpr int thread_of(int column, int worker) {
  return kPlanar ? column * kWorkers + worker : worker * kColumns + column;
}

// One thread's share of a batch of kWorkers patches.
struct Patch {
  int first_channel, first_image;  // The block's.
  int column, image, slice, row, col;
  bool exists;

  __device__ __forceinline__ explicit Patch(int batch) {
    column = kPlanar ? threadIdx.x / kWorkers : threadIdx.x % kColumns;
    const Word worker = kPlanar ? threadIdx.x % kWorkers : threadIdx.x / kColumns;
    const Word index = batch * kWorkers + worker;
    first_channel = blockIdx.x % kChannelBlocks * kBlockChannels;
    first_image = batch * kStagedImages;
    col = index % kPatchCols;
    row = index / kPatchCols % kPatchRows;
    slice = index / (kPatchCols * kPatchRows) % Patched::kDepth;
    image = index / (kPatchCols * kPatchRows * Patched::kDepth);
    exists = threadIdx.x < kColumns * kWorkers && image < kImages && first_channel + column * kLanes < kChannels;
  }

  // Where its channels start in a slice of its image: in the tensor, or in the tensor's staged planes.
  template <typename Tensor>
  __device__ __forceinline__ Offset start_in(int tensor_slice) const {
    constexpr Offset kPlane = Tensor::kHeight * Tensor::kWidth;
    if constexpr (kStaged) return ((image - first_image) * kColumns + column) * kPlane;
    constexpr Offset kVolume = Tensor::kDepth * kPlane;
    return image * (kChannels * kVolume) + (first_channel + column * kLanes) * (kPlanar ? kVolume : 1) +
           tensor_slice * (kPlanar ? kPlane : kPlane * kChannels);
  }

  __device__ __forceinline__ int source_slice(int band) const { return source_at<Depth>(slice, band / kRowBands); }
};

template <typename Tensor>
__device__ constexpr Offset pixel_at(int row, int col) {
  return (Offset{row} * Tensor::kWidth + col) * (kPlanar ? 1 : kChannels);
}

template <int kCount>
__device__ __forceinline__ void copy_in(Element* to, const Element* from) {
  if constexpr (kCount * sizeof(Element) >= 4) {
    copy_async<kCount * sizeof(Element)>(to, from, true);
  } else {
    write(to, read<Element>(from));
  }
}

// Visits the block's planes, Tensor::kCopied elements at a time, with their place in shared memory and in the tensor.
template <typename Tensor, typename Visit>
__device__ __forceinline__ void for_staged_planes(const Patch& patch, const Visit& visit) {
  constexpr int kPlane = Tensor::kHeight * Tensor::kWidth;
  constexpr int kRun = kStaged ? kColumns * kPlane : 1;
  constexpr int kRounds = divide_up(kStagedImages * kRun, kThreads * Tensor::kCopied);
#pragma unroll 4
  for (int round = 0; round < kRounds; ++round) {
    const Word staged = (round * kThreads + threadIdx.x) * Tensor::kCopied;
    const int image = patch.first_image + staged / kRun;
    const int in_image = patch.first_channel * kPlane + staged % kRun;
    if (staged < kStagedImages * kRun && image < kImages && in_image < kChannels * kPlane) {
      visit(staged, image * kChannels * kPlane + in_image);
    }
  }
}

template <typename Tensor>
__device__ __forceinline__ void stage_planes(Element* to, const Element* tensor, const Patch& patch) {
  for_staged_planes<Tensor>(patch, [&](int staged, int at) { copy_in<Tensor::kCopied>(to + staged, tensor + at); });
}

// What a patch reads of a tensor; zero outside it.
template <typename Tensor, typename Down, typename Across>
struct Window {
  // NHWC pixels stay as they were read, which takes half the registers.
  Pack<kLanes> packed[Down::kWindow][Across::kWindow];
  float widened[Down::kWindow][Across::kWindow];

  bool exists;

  __device__ __forceinline__ Window(const Element* tensor, const Patch& patch, int slice, int band)
      : exists(patch.exists && within(slice, Tensor::kDepth)) {
    const int top = patch.row * Down::kStep + band % kRowBands * kBandShift;
    const int left = patch.col * Across::kStep;
    const Element* const corner = tensor + (patch.start_in<Tensor>(slice) + pixel_at<Tensor>(top, left));
#pragma unroll
    for (int i = 0; i < Down::kWindow; ++i) {
      const int row = Down::kOrigin + Down::offset(i) * Down::kSpacing;
      read_row(i, corner + pixel_at<Tensor>(row, 0), left, exists && within(top + row, Tensor::kHeight));
    }
  }

  // In NCHW, the pixels from the patch's own column up to the next patch's are read Tensor::kRun at a time.
  __device__ __forceinline__ void read_row(int i, const Element* start, int left, bool inside) {
    constexpr int kRun = Tensor::kRun;
    Pack<kRun> run{};
    int run_start = -1;
#pragma unroll
    for (int j = 0; j < Across::kWindow; ++j) {
      const int col = Across::kOrigin + Across::offset(j) * Across::kSpacing;
      if (kRun == 1 || !within(col, Across::kStep)) {
        packed[i][j] =
            read_or_zero<kLanes>(start + pixel_at<Tensor>(0, col), inside && within(left + col, Tensor::kWidth));
        widened[i][j] = value_at(packed[i][j], 0);
        continue;
      }
      if (run_start != col - col % kRun) {
        run_start = col - col % kRun;
        run = read_or_zero<kRun>(start + run_start, inside && left + run_start < Tensor::kWidth);
      }
      widened[i][j] = value_at(run, col % kRun);
    }
  }

  __device__ __forceinline__ float at(int i, int j, int lane) const {
    return kPlanar ? widened[i][j] : value_at(packed[i][j], lane);
  }
};

// Visits every product of one row of a patch: the result's column, the window's cell, the tap and the channel.
template <typename Visit>
__device__ __forceinline__ void for_products_of_row(int row, const Visit& visit) {
#pragma unroll
  for (int i = 0; i < Rows::kWindow; ++i) {
    const int tap_row = tap_at<Rows>(row, i);
    if (tap_row < 0) continue;
#pragma unroll
    for (int j = 0; j < Cols::kWindow; ++j) {
#pragma unroll
      for (int col = 0; col < Cols::kOutputs; ++col) {
        if (tap_at<Cols>(col, j) < 0) continue;
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) visit(col, i, j, tap_row * Cols::kTaps + tap_at<Cols>(col, j), lane);
      }
    }
  }
}
