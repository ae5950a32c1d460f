#pragma once

#include <string>

#include "core/problem.h"
#include "runtime/dispatch/torch.h"

namespace convrig::dispatch {

/// The terms that each element of a result is the sum of.
struct Terms {
  double count = 1;
  std::vector<const torch::Tensor*> factors;  ///< A term is a product of one element of each.
};

/// How a routed result differs from PyTorch's by more than two sound kernels do, or nothing. It waits for the device.
std::string difference(const torch::Tensor& routed, const torch::Tensor& stock, Dtype dtype, const Terms& terms);

}  // namespace convrig::dispatch
