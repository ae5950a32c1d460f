#pragma once

#include <string>

#include "core/problem.h"
#include "runtime/dispatch/torch.h"

namespace convrig::dispatch {

/// How a routed result differs from PyTorch's by more than two sound kernels do, or nothing. It waits for the device.
std::string difference(const torch::Tensor& routed, const torch::Tensor& stock, Dtype dtype);

}  // namespace convrig::dispatch
