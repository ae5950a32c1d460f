// ---- Where the sums of the filter's gradient go. From Sum::kFirstBias on, they are those of the bias's. ----

// Times dy, on the tensor cores, a pair of these makes the bias's gradient.
constexpr Word kOnes = kBf16 ? 0x3f803f80 : 0x3c003c00;

struct Gradients {
  Element* filter;
  void* workspace;
  Element* bias;

  __device__ __forceinline__ void finish(int index, float sum) const {
    const bool is_bias = Sum::kBiases > 0 && index >= Sum::kFirstBias;
    write(is_bias ? bias + (index - Sum::kFirstBias) : filter + index, rounded<1>(&sum));
  }

  __device__ __forceinline__ void store(int split, int index, float sum) const {
    if constexpr (kSplits == 1) {
      finish(index, sum);
    } else {
      write(static_cast<float*>(workspace) + Index{split} * Sum::kQuads * 4 + index, sum);
    }
  }
};
