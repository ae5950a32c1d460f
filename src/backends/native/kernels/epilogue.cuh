// ---- The epilogue: activation(convolution + bias + residual), on a result's way to the tensor. ----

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

struct Output {
  Element* result;
  const Element* bias;
  const Element* residual;

  __device__ static int channel_at(Epilogue::Offset offset) {
    return offset / Epilogue::kChannelStride % Epilogue::kChannels;
  }

  // The convolution arrives rounded, as it does at PyTorch's own bias.
  template <int kCount>
  __device__ __forceinline__ void store(Epilogue::Offset offset, Pack<kCount> pack, int channel) const {
    if constexpr (Epilogue::kBias || Epilogue::kResidual || Epilogue::kActivation != 0) {
      constexpr bool kOneChannel = Epilogue::kChannelStride % kCount == 0;
      constexpr bool kOnePixel = Epilogue::kChannelStride == 1 && Epilogue::kChannels % kCount == 0;
      Pack<kCount> biases, residuals;
      if constexpr (Epilogue::kBias && kOnePixel) biases = read_constant<Pack<kCount>>(bias + channel);
      if constexpr (Epilogue::kResidual) residuals = read_constant<Pack<kCount>>(residual + offset);
      float values[kCount];
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        values[i] = value_at(pack, i);
        if constexpr (Epilogue::kBias) {
          values[i] +=
              kOnePixel ? value_at(biases, i)
                        : value_at(read_constant<Pack<1>>(bias + (kOneChannel ? channel : channel_at(offset + i))), 0);
        }
        if constexpr (Epilogue::kResidual) values[i] += value_at(residuals, i);
        values[i] = activated(values[i]);
      }
      pack = rounded<kCount>(values);
    }
    write(result + offset, pack);
  }

  template <int kCount>
  __device__ __forceinline__ void store(Epilogue::Offset offset, Pack<kCount> pack) const {
    store<kCount>(offset, pack, channel_at(offset));
  }
};
