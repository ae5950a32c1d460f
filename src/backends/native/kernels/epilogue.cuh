// ---- The epilogue: activation(convolution + bias + residual). ----
// A family starts its sums at the bias, and passes them through `finished`. A residual is read in the order in which
// results leave, so it is added to the rounded sums, and then the activation waits for it.

// Each keeps a NaN, as PyTorch's does.
__device__ __forceinline__ float activated(float value) {
  const auto clamped = [](float inner) { return inner < 0 ? 0 : inner > 6 ? 6 : inner; };
  switch (Epilogue::kActivation) {
    case 1:
      return value < 0 ? 0 : value;
    case 2:
      return clamped(value);
    case 3:
      return value > 0 ? value : value * __uint_as_float(Epilogue::kSlopeBits);
    case 4:
      return sizeof(Element) == 2 ? __fdividef(value, 1 + __expf(-value)) : value / (1 + expf(-value));
    case 5:
      return value * 0.5F * (1 + erff(value * 0.70710678F));
    case 6:
      return value * clamped(value + 3) * (1.0F / 6);
    default:
      return value;
  }
}

template <int kCount>
__device__ __forceinline__ Pack<kCount> activated_and_rounded(const float* sums) {
  if constexpr (Epilogue::kActivation == 1 && sizeof(Element) == 2) return rounded<kCount, true>(sums);
  float values[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) values[i] = activated(sums[i]);
  return rounded<kCount>(values);
}

template <int kCount>
__device__ __forceinline__ Pack<kCount> finished(const float* sums) {
  return Epilogue::kResidual ? rounded<kCount>(sums) : activated_and_rounded<kCount>(sums);
}

template <int kCount>
__device__ __forceinline__ Pack<kCount> biases_at(const Element* bias, int channel, bool exists) {
  Pack<kCount> pack{};
  if (Epilogue::kBias && exists) pack = read_constant<Pack<kCount>>(bias + channel);
  return pack;
}

struct Output {
  Element* result;
  const Element* residual;

  template <int kCount, typename Offset>
  __device__ __forceinline__ void store(Offset offset, Pack<kCount> pack) const {
    if constexpr (Epilogue::kResidual) {
      const auto residuals = read_constant<Pack<kCount>>(residual + offset);
      float values[kCount];
#pragma unroll
      for (int i = 0; i < kCount; ++i) values[i] = value_at(pack, i) + value_at(residuals, i);
      pack = activated_and_rounded<kCount>(values);
    }
    write(result + offset, pack);
  }
};
