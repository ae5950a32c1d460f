#pragma once

#include "core/scalar.h"

namespace convrig::check {

CONVRIG_ANYWHERE uint32_t scramble(uint32_t bits) {
  bits = (bits ^ bits >> 16) * 0x7FEB352DU;
  bits = (bits ^ bits >> 15) * 0x846CA68BU;
  return bits ^ bits >> 16;
}

/// Test data: a pure function of a seed and a logical index, so every device and layout sees the same values.
struct Pattern {
  enum class Kind : int32_t {
    integers,  ///< -2, -1, 1 or 2: never 0, so that every term counts.
    signs,     ///< Plus or minus `size`.
    reals,     ///< 1/8 to 1 in size: no sum is so small that underflow decides its error.
    bytes,     ///< -128 to 127.
  };
  static constexpr uint32_t kKeepAll = 0xFFFFFFFFU;

  Kind kind = Kind::signs;
  uint32_t seed = 0;
  float size = 1;
  uint32_t keep = kKeepAll;  ///< This share of 2^32 keeps its value, and the rest is 0.
  float scale = 1;           ///< A power of two with a sign, or 0.

  CONVRIG_ANYWHERE float at(int64_t index) const {
    const auto high = static_cast<uint32_t>(index >> 32);
    const uint32_t bits = scramble((static_cast<uint32_t>(index) + high * 0x85EBCA77U) * 0x9E3779B1U ^ seed);
    // In integers, so that no device's fused multiply-add can change a value.
    const float real = static_cast<float>(static_cast<int32_t>((1U << 21) + ((bits >> 8) * 7 >> 3))) * 0x1p-24F;
    const float magnitude = kind == Kind::reals ? real : kind == Kind::signs ? size : (bits & 2) != 0 ? 2.0F : 1.0F;
    const float with_sign = (bits & 1) != 0 ? -magnitude : magnitude;
    const float value = kind == Kind::bytes ? static_cast<float>(static_cast<int32_t>(bits) >> 24) : with_sign;
    return bits * 0x2C1B3C6DU <= keep ? value * scale : 0.0F;
  }
};

}  // namespace convrig::check
