// ---- Elements, and the windows through which a convolution sees them. ----

using Index = long long;

__device__ constexpr int lesser(int a, int b) { return a < b ? a : b; }
__device__ constexpr int greater(int a, int b) { return a > b ? a : b; }
__device__ constexpr int divide_up(int a, int b) { return (a + b - 1) / b; }
__device__ constexpr bool within(int index, int size) { return static_cast<Word>(index) < static_cast<Word>(size); }

template <int kBytes>
struct alignas(kBytes) Bits {
  Word word[kBytes / 4];
};
template <>
struct Bits<2> {
  unsigned short word[1];
};

struct alignas(16) Quad {
  float value[4];
};

// Neighbouring elements that one instruction moves.
template <int kCount>
using Pack = Bits<kCount * sizeof(Element)>;

template <int kBytes>
__device__ __forceinline__ float value_at(const Bits<kBytes>& pack, int index) {
  if constexpr (sizeof(Element) == 4) {
    return __uint_as_float(pack.word[index]);
  } else {
    return index % 2 == 0 ? low_half(pack.word[index / 2]) : high_half(pack.word[index / 2]);
  }
}

template <int kCount, bool kRelu = false>
__device__ __forceinline__ Pack<kCount> rounded(const float* values) {
  Pack<kCount> pack;
  if constexpr (sizeof(Element) == 4) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) pack.word[i] = __float_as_uint(values[i]);
  } else if constexpr (kCount == 1) {
    pack.word[0] = static_cast<unsigned short>(rounded_pair<kRelu>(values[0], 0));
  } else {
#pragma unroll
    for (int i = 0; i < kCount / 2; ++i) pack.word[i] = rounded_pair<kRelu>(values[2 * i], values[2 * i + 1]);
  }
  return pack;
}

template <int kCount>
__device__ __forceinline__ Pack<kCount> read_or_zero(const Element* from, bool inside) {
  Pack<kCount> pack{};
  if (inside) pack = read<Pack<kCount>>(from);
  return pack;
}

// Along an axis, position p makes the kOutputs results from p * kOutputs on, out of a window of kWindow source pixels:
// p * kStep + kOrigin + offset(cell) * kSpacing. This is the filter tap that joins a result and a cell, or -1.
template <typename Axis>
__device__ constexpr int tap_at(int output, int cell) {
  const int pixel = Axis::kOrigin + Axis::offset(cell) * Axis::kSpacing;
  const int reach =
      kBackward ? output + Axis::kPad - pixel * Axis::kStride : pixel + Axis::kPad - output * Axis::kStride;
  return reach >= 0 && reach % Axis::kDilation == 0 && reach / Axis::kDilation < Axis::kTaps ? reach / Axis::kDilation
                                                                                             : -1;
}

// The source pixel that a filter tap joins to a result pixel. It is negative if there is none.
template <typename Axis>
__device__ constexpr int source_at(int result, int tap) {
  if (!kBackward) return result * Axis::kStride - Axis::kPad + tap * Axis::kDilation;
  const int reach = result + Axis::kPad - tap * Axis::kDilation;
  return reach % Axis::kStride == 0 ? reach / Axis::kStride : -1;
}
