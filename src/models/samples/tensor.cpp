#include "models/samples/tensor.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>

namespace convrig::models {
namespace {

static_assert(std::endian::native == std::endian::little);

template <typename Type>
struct NarrowFloat {
  uint16_t bits;

  explicit operator double() const { return Type::read(bits); }
};
using Half = NarrowFloat<F16>;
using BrainFloat = NarrowFloat<Bf16>;

// Calls `use` with a value of the type in which one real number of this element is stored.
template <typename Use>
auto with_stored_type(ScalarType element, Use use) {
  switch (element) {
    case ScalarType::boolean:
    case ScalarType::u8:
      return use(uint8_t{});
    case ScalarType::i8:
      return use(int8_t{});
    case ScalarType::i16:
      return use(int16_t{});
    case ScalarType::i32:
      return use(int32_t{});
    case ScalarType::i64:
      return use(int64_t{});
    case ScalarType::f16:
      return use(Half{});
    case ScalarType::bf16:
      return use(BrainFloat{});
    case ScalarType::f32:
    case ScalarType::complex64:
      return use(float{});
    default:
      return use(double{});
  }
}

size_t value_size(ScalarType element) {
  return with_stored_type(element, [](auto stored) { return sizeof stored; });
}

}  // namespace

int64_t element_count(const Shape& shape) {
  constexpr int64_t kMost = int64_t{1} << 48;
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0) throw Refusal("the shape {} has a negative size", describe(shape));
    if (__builtin_mul_overflow(count, size, &count) || count > kMost) {
      throw Refusal("the shape {} is too large", describe(shape));
    }
  }
  return count;
}

std::string describe(const Shape& shape) { return bracketed(shape); }

size_t value_count(ScalarType element, std::string_view bytes) { return bytes.size() / value_size(element); }

void read_values(ScalarType element, std::string_view bytes, size_t first, std::span<double> values) {
  with_stored_type(element, [&](auto stored) {
    for (size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&stored, bytes.data() + (first + i) * sizeof stored, sizeof stored);
      values[i] = static_cast<double>(stored);
    }
  });
}

}  // namespace convrig::models
