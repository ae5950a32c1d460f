#include "models/samples/tensor.h"

#include <gtest/gtest.h>

#include <cmath>

namespace convrig::models {
namespace {

TEST(Tensor, EverySixteenBitFloatSurvivesARoundTrip) {
  for (const ScalarType element : {ScalarType::f16, ScalarType::bf16}) {
    for (int bits = 0; bits < 1 << 16; ++bits) {
      const std::string bytes{static_cast<char>(bits), static_cast<char>(bits >> 8)};
      double value = 0;
      read_values(element, bytes, 0, {&value, 1});
      std::string again(2, '\0');
      store_value(again.data(), element, 0, static_cast<float>(value));
      ASSERT_TRUE(again == bytes || std::isnan(value)) << bits;
    }
  }
}

}  // namespace
}  // namespace convrig::models
