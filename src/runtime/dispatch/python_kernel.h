#pragma once

#include <array>
#include <string>

#include "runtime/dispatch/torch.h"
#include "runtime/plan/plan.h"

namespace convrig::dispatch {

/// A function of a plug-in in Python; python/convrig/_routed_call.py is the other side. Its file is run on the first
/// call and not here, since waiting for Python's lock while the router's is held could last for ever.
class PythonKernel {
 public:
  /// Takes the layer as JSON, the tensors' handles, and room for the cause of a failure.
  using Caller = int (*)(const char* layer, void* const* tensors, char* cause, size_t room);

  static void set_caller(Caller caller);
  /// Whether this thread is inside a plug-in, whose own convolutions are left to PyTorch.
  static bool is_running();

  explicit PythonKernel(const plan::Decision& decision);

  /// The layer's input, weight, output and bias, which may be null. Throws KernelFailure, or an Error if PyTorch's
  /// kernel should stand in for this call only.
  void run(const std::array<const torch::Tensor*, 4>& tensors) const;

 private:
  std::string layer_;
};

}  // namespace convrig::dispatch
