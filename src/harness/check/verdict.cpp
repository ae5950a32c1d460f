#include "harness/check/verdict.h"

#include <cmath>

namespace convrig::check {

double exact_limit(Dtype dtype, int64_t terms) {
  if (dtype == Dtype::i8) return 0;
  // Rounding to nearest in f32 errs like a random walk; tensor cores truncate, which grows with the length itself.
  const auto length = static_cast<double>(terms);
  const double of_the_sum = 0x1p-24 * (8 * std::sqrt(length) + length / 8);
  constexpr double kOfTf32Operands = 4e-3;
  return of_the_sum + (dtype == Dtype::tf32 ? kOfTf32Operands : 0);
}

double close_limit(Dtype dtype) {
  // About three times the worst that cuDNN's Winograd, FFT and split-sum kernels reach in each type.
  if (dtype == Dtype::bf16) return 0.25;
  if (dtype == Dtype::f16 || dtype == Dtype::tf32) return 0.06;
  return dtype == Dtype::f32 ? 0.015 : 0;
}

}  // namespace convrig::check
