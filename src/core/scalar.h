#pragma once

#include <cstdint>
#include <cstring>

// For what the host and the CUDA kernels share, so that every device has the same data and the same judgement.
#ifdef __CUDACC__
#define CONVRIG_ANYWHERE __host__ __device__ __forceinline__
#else
#define CONVRIG_ANYWHERE inline __attribute__((always_inline))
#endif

namespace convrig {

/// How a tensor's values are stored.
enum class ScalarType : int32_t { boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64, complex64, complex128 };

CONVRIG_ANYWHERE int64_t size_of(ScalarType element) {
  if (element <= ScalarType::i8) return 1;
  if (element == ScalarType::i16 || element == ScalarType::f16 || element == ScalarType::bf16) return 2;
  if (element == ScalarType::i32 || element == ScalarType::f32) return 4;
  return element == ScalarType::complex128 ? 16 : 8;
}

template <typename To, typename From>
CONVRIG_ANYWHERE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Each of these says how one of a convolution's types is read and written. Writing rounds to nearest, ties to even.
// They have no branches, so that loops over them vectorise.

struct F32 {
  using Bits = uint32_t;
  static constexpr double kHalfUlp = 0x1p-24;  ///< Of 1.
  static constexpr double kHalfTiniest = 0x1p-150;
  static CONVRIG_ANYWHERE float read(Bits bits) { return same_bits<float>(bits); }
  static CONVRIG_ANYWHERE Bits write(float value) { return same_bits<Bits>(value); }
};

struct Bf16 {
  using Bits = uint16_t;
  static constexpr double kHalfUlp = 0x1p-8;
  static constexpr double kHalfTiniest = 0x1p-134;
  static CONVRIG_ANYWHERE float read(Bits bits) { return same_bits<float>(static_cast<uint32_t>(bits) << 16); }
  static CONVRIG_ANYWHERE Bits write(float value) {
    const auto wide = same_bits<uint32_t>(value);
    const bool is_nan = (wide & 0x7FFFFFFFU) > 0x7F800000U;
    return static_cast<Bits>((is_nan ? wide | 0x400000U : wide + 0x7FFFU + (wide >> 16 & 1)) >> 16);
  }
};

struct F16 {
  using Bits = uint16_t;
  static constexpr double kHalfUlp = 0x1p-11;
  static constexpr double kHalfTiniest = 0x1p-25;
  static CONVRIG_ANYWHERE float read(Bits bits) {
    const uint32_t size = bits & 0x7FFFU;
    const uint32_t normal = (size << 13) + (size >= 0x7C00U ? 224U << 23 : 112U << 23);
    const auto subnormal = same_bits<uint32_t>(static_cast<float>(static_cast<int32_t>(size)) * 0x1p-24F);
    return same_bits<float>((size < 0x400U ? subnormal : normal) | (bits & 0x8000U) << 16);
  }
  static CONVRIG_ANYWHERE Bits write(float value) {
    const auto wide = same_bits<uint32_t>(value);
    const uint32_t size = wide & 0x7FFFFFFFU;
    const uint32_t normal = (size - (112U << 23) + 0xFFFU + (size >> 13 & 1)) >> 13;
    // Adding a half makes the hardware round to a multiple of 2^-24.
    const uint32_t subnormal = same_bits<uint32_t>(same_bits<float>(size) + 0.5F) - same_bits<uint32_t>(0.5F);
    const uint32_t special = size > 0x7F800000U ? 0x7E00U : 0x7C00U;
    const uint32_t narrow = size >= 143U << 23 ? special : size < 113U << 23 ? subnormal : normal;
    return static_cast<Bits>(narrow | (wide >> 16 & 0x8000U));
  }
};

struct I8 {
  using Bits = uint8_t;
  static constexpr double kHalfUlp = 0;
  static constexpr double kHalfTiniest = 0;
  static CONVRIG_ANYWHERE float read(Bits bits) { return static_cast<int8_t>(bits); }
  static CONVRIG_ANYWHERE Bits write(float value) { return static_cast<Bits>(static_cast<int32_t>(value)); }
};

struct I32 {
  using Bits = uint32_t;
  static constexpr double kHalfUlp = 0;
  static constexpr double kHalfTiniest = 0;
  static CONVRIG_ANYWHERE double read(Bits bits) { return static_cast<int32_t>(bits); }
  static CONVRIG_ANYWHERE Bits write(float value) {
    const bool fits = value > -0x1p31F && value < 0x1p31F;
    return static_cast<Bits>(static_cast<int32_t>(fits ? value + (value < 0 ? -0.49F : 0.49F) : -0x1p31F));
  }
};

/// Calls `use` with the one of the types above that `element` names. The others occur only in whole models.
#ifdef __CUDACC__
#pragma nv_exec_check_disable  // `use` is host code or device code, as its caller is.
#endif
template <typename Use>
CONVRIG_ANYWHERE auto with_type(ScalarType element, Use use) {
  switch (element) {
    case ScalarType::f16:
      return use(F16{});
    case ScalarType::bf16:
      return use(Bf16{});
    case ScalarType::i8:
      return use(I8{});
    case ScalarType::i32:
      return use(I32{});
    default:
      return use(F32{});
  }
}

CONVRIG_ANYWHERE float load_value(const void* data, ScalarType element, int64_t offset) {
  return with_type(element, [&](auto type) {
    using Type = decltype(type);
    return static_cast<float>(Type::read(static_cast<const typename Type::Bits*>(data)[offset]));
  });
}

CONVRIG_ANYWHERE void store_value(void* data, ScalarType element, int64_t offset, float value) {
  with_type(element, [&](auto type) {
    using Type = decltype(type);
    static_cast<typename Type::Bits*>(data)[offset] = Type::write(value);
  });
}

}  // namespace convrig
