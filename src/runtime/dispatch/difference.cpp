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

}  // namespace

std::string difference(const torch::Tensor& routed, const torch::Tensor& stock, Dtype dtype) {
  const torch::Tensor copies[] = {as_host_floats(routed), as_host_floats(stock)};
  const auto* ours = static_cast<const float*>(copies[0].data());
  const auto* theirs = static_cast<const float*>(copies[1].data());
  const int64_t elements = copies[0].sizes()[0] * copies[0].strides()[0];
  float largest = 0;
  float worst = 0;
  bool ours_finite = true;
  bool theirs_finite = true;
  for (int64_t i = 0; i < elements; ++i) {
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
  return fmt::format("it is off by {:.3g}, among values of up to {:.3g}", worst, largest);
}

}  // namespace convrig::dispatch
