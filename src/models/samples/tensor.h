#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/scalar.h"
#include "support/names.h"

namespace convrig::models {

using Shape = std::vector<int64_t>;

constexpr bool is_floating(ScalarType element) { return element >= ScalarType::f16 && element <= ScalarType::f64; }
constexpr bool is_discrete(ScalarType element) { return element <= ScalarType::i64; }

/// Throws a Refusal for a negative size, or for more elements than any memory holds.
int64_t element_count(const Shape& shape);
/// "[1, 1000]".
std::string describe(const Shape& shape);

/// A tensor's values in C order, little-endian.
struct Tensor {
  ScalarType element = ScalarType::f32;
  Shape shape;
  std::string bytes;
  /// Set for an output that is a plain Python value: "int", "float", "bool" or "NoneType".
  std::string python_type;
};

/// What a model returned, with its lists, tuples and dicts flattened.
using Outputs = std::vector<Tensor>;

/// How many real numbers the bytes hold: a complex element is two.
size_t value_count(ScalarType element, std::string_view bytes);
/// Fills `values` with the real numbers from number `first` on.
void read_values(ScalarType element, std::string_view bytes, size_t first, std::span<double> values);

}  // namespace convrig::models

// The names that both frameworks use.
template <>
inline constexpr auto convrig::kNames<convrig::ScalarType> =
    std::to_array<std::string_view>({"bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16",
                                     "float32", "float64", "complex64", "complex128"});
