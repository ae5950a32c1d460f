#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/names.h"

namespace convrig::models {

/// What a tensor of a whole model holds. The names are those that both frameworks use.
enum class Element { boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64, complex64, complex128 };

using Shape = std::vector<int64_t>;

size_t element_size(Element element);
constexpr bool is_floating(Element element) { return element >= Element::f16 && element <= Element::f64; }
constexpr bool is_signed_integer(Element element) { return element >= Element::i8 && element <= Element::i64; }
constexpr bool is_discrete(Element element) { return element <= Element::i64; }

/// Throws a Refusal for a negative size, or for more elements than any memory holds.
int64_t element_count(const Shape& shape);
/// "[1, 1000]".
std::string describe(const Shape& shape);

/// A tensor's values in C order, little-endian.
struct Tensor {
  Element element = Element::f32;
  Shape shape;
  std::string bytes;
  /// Set for an output that is a plain Python value: "int", "float", "bool" or "NoneType".
  std::string python_type;
};

/// How many real numbers the bytes hold: a complex element is two.
size_t value_count(Element element, std::string_view bytes);
/// Fills `values` with the real numbers from number `first` on.
void read_values(Element element, std::string_view bytes, size_t first, std::span<double> values);
/// Casts as both frameworks do, which reach 16-bit floats by way of float32. Not for complex elements.
void write_values(Element element, std::span<const double> values, char* bytes);
void write_values(Element element, std::span<const int64_t> values, char* bytes);
/// The value as a floating element holds it.
double rounded_to(Element element, double value);

}  // namespace convrig::models

template <>
inline constexpr auto convrig::kNames<convrig::models::Element> =
    std::to_array<std::string_view>({"bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16",
                                     "float32", "float64", "complex64", "complex128"});
