#include "runtime/dispatch/difference.h"

#include <algorithm>
#include <cmath>

#include "runtime/dispatch/kernel.h"

namespace convrig::dispatch {
namespace {

// As a share of the largest value: some roundings of the result, and what PyTorch's Winograd and split sums lose.
double tolerance(Dtype dtype) { return dtype == Dtype::f32 ? 1e-3 : dtype == Dtype::bf16 ? 4e-2 : 1e-2; }

torch::Tensor as_host_floats(const torch::Tensor& tensor) {
  const torch::Sizes sizes = tensor.sizes();
  const auto strides = dense_strides(sizes, Layout::nchw);
  torch::Tensor copy = torch::Tensor::empty(sizes, {strides.data(), sizes.size()}, torch::kFloat, {});
  copy.copy_from(tensor);
  return copy;
}

std::span<const float> elements_of(const torch::Tensor& host_floats) {
  return {static_cast<const float*>(host_floats.data()),
          static_cast<size_t>(host_floats.sizes()[0] * host_floats.strides()[0])};
}

// How large a sum would be if its terms had random signs.
double typical_sum(const Terms& terms) {
  double square = terms.count;
  for (const torch::Tensor* factor : terms.factors) {
    const torch::Tensor copy = as_host_floats(*factor);
    const std::span<const float> values = elements_of(copy);
    double sum = 0;
    for (const double value : values) sum += std::isfinite(value) ? value * value : 0;
    square *= sum / static_cast<double>(values.size());
  }
  return std::sqrt(square);
}

}  // namespace

std::string difference(const torch::Tensor& routed, const torch::Tensor& stock, Dtype dtype, const Terms& terms) {
  const torch::Tensor copies[] = {as_host_floats(routed), as_host_floats(stock)};
  const std::span<const float> ours = elements_of(copies[0]);
  const std::span<const float> theirs = elements_of(copies[1]);
  float largest = 0;
  float worst = 0;
  bool ours_finite = true;
  bool theirs_finite = true;
  for (size_t i = 0; i < ours.size(); ++i) {
    ours_finite = ours_finite && std::isfinite(ours[i]);
    theirs_finite = theirs_finite && std::isfinite(theirs[i]);
    if (!std::isfinite(ours[i]) || !std::isfinite(theirs[i])) continue;
    largest = std::max(largest, std::abs(theirs[i]));
    worst = std::max(worst, std::abs(ours[i] - theirs[i]));
  }
  // Sound kernels differ in how far a NaN spreads.
  if (ours_finite != theirs_finite)
    return fmt::format("only {} result has a NaN or an infinity", ours_finite ? "PyTorch's" : "the kernel's");
  if (worst <= tolerance(dtype) * largest) return "";
  // Where the terms cancel, as in the gradient of a bias before a normalisation, both results are only rounding errors.
  if (worst <= tolerance(dtype) * typical_sum(terms)) return "";
  return fmt::format("it is off by {:.3g}, among values of up to {:.3g}", worst, largest);
}

}  // namespace convrig::dispatch
