// ---- The second kernel: adds the blocks' partial sums in f32, always in the same order, and rounds once. ----

extern "C" __global__ void __launch_bounds__(Sum::kThreads)
    add_partial_sums(const Quad* partial_sums, Element* result, Element* bias) {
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
    const int overall = blockIdx.x * Sum::kQuadsPerBlock * 4 + index;
    if (overall < Sum::kQuads * 4) store_weight(result, overall, sum);
    if (Sum::kBiases > 0 && within(overall - Sum::kFirstBias, Sum::kBiases))
      write(bias + (overall - Sum::kFirstBias), rounded<1>(&sum));
  }
}
