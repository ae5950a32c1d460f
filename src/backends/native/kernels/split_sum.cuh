// ---- The second kernel: adds the blocks' partial sums in f32, always in the same order, and rounds once. ----

// Where a sum belongs, or -1. With a Sum::kRoom, they lie in NHWC, with room for that many channels under each tap.
__device__ constexpr int place_of_sum(Word index) {
  if (index >= Sum::kFirstBias + Sum::kBiases) return -1;
  if (Sum::kRoom == 0 || index >= Sum::kFirstBias) return index;
  constexpr int kRoom = greater(Sum::kRoom, 1);
  const Word channel = index % kRoom, tap = index / kRoom % Sum::kTaps, output = index / (kRoom * Sum::kTaps);
  const Word inner = Sum::kPlanar ? channel * Sum::kTaps + tap : tap * Sum::kInputs + channel;
  return channel < Sum::kInputs ? static_cast<int>(output * Sum::kTaps * Sum::kInputs + inner) : -1;
}

extern "C" __global__ void __launch_bounds__(Sum::kThreads)
    add_partial_sums(const Element*, const Element*, Element* filter, void* workspace, Element* bias, const Element*) {
  const Quad* const partial_sums = static_cast<const Quad*>(workspace);
  constexpr int kParts = Sum::kThreads / Sum::kQuadsPerBlock;
  const int place = threadIdx.x % Sum::kQuadsPerBlock;
  const int part = threadIdx.x / Sum::kQuadsPerBlock;
  const int quad = blockIdx.x * Sum::kQuadsPerBlock + place;
  wait_for_previous_kernel();

  constexpr int kRounds = divide_up(kSplits, kParts);
  Quad sums{};
#pragma unroll 8
  for (int round = 0; round < kRounds; ++round) {
    const int split = round * kParts + part;
    Quad partial{};
    if (split < kSplits && quad < Sum::kQuads) partial = read<Quad>(partial_sums + split * Sum::kQuads + quad);
#pragma unroll
    for (int i = 0; i < 4; ++i) sums.value[i] += partial.value[i];
  }

  float* const parts = reinterpret_cast<float*>(shared_memory());
  write(parts + threadIdx.x * 4, sums);
  __syncthreads();
  for (int index = threadIdx.x; index < Sum::kQuadsPerBlock * 4; index += Sum::kThreads) {
    float sum = 0;
#pragma unroll
    for (int other = 0; other < kParts; ++other) sum += read<float>(parts + other * Sum::kQuadsPerBlock * 4 + index);
    const int at = place_of_sum(blockIdx.x * Sum::kQuadsPerBlock * 4 + index);
    if (at >= 0) Gradients{filter, workspace, bias}.finish(at, sum);
  }
}
