#pragma once

#include <mutex>
#include <optional>

#include "runtime/dispatch/device.h"
#include "runtime/dispatch/python_kernel.h"
#include "runtime/loader/plugin.h"
#include "runtime/plan/plan.h"

namespace convrig::dispatch {

/// A plan's kernel, loaded as it was for its trial, and run on PyTorch's tensors.
class Kernel {
 public:
  /// Throws an Error if it cannot be built, or if something that it depends on has changed. Not thread-safe.
  /// The decision must outlive it.
  Kernel(const plan::Decision& decision, const Device& device);

  bool may_be_captured() const { return backend_ != nullptr && backend_->plugin.may_be_captured(); }
  bool takes_bias() const { return problem_.epilogue.bias; }
  /// Reads two of the layer's tensors and writes the third, as the direction has it. They may have any strides and
  /// addresses: what does not suit the kernel is copied. Throws KernelFailure, or PyTorch's errors of allocation.
  /// `bias` counts only if the kernel takes one, and may be none even then. In bwd_weight it gets its gradient.
  void run(const torch::Tensor& input, const torch::Tensor& weight, const torch::Tensor& output,
           const torch::Tensor& bias) const;

  /// Replaces an input by a copy that suits the kernel, if that keeps its type, so that several passes can share it.
  void conform(torch::Tensor& input) const;

 private:
  struct Backend {
    Backend(const std::string& path, const loader::Target& target, const std::string& library)
        : plugin(path, target, library) {}

    loader::Plugin plugin;
    std::mutex launching;  ///< Plug-ins are written for one launch at a time.
  };

  static Backend& open_backend(const plan::KernelChoice& choice, const Device& device);
  bool suits(const torch::Tensor& tensor) const;
  torch::Tensor allocate(torch::Sizes sizes, int32_t dtype, Layout layout) const;
  void launch(const Operands& operands, void* workspace) const;

  const plan::KernelChoice& choice_;
  const loader::Traits& traits_;
  const Device& device_;
  Backend* backend_;  ///< Null for a plug-in in Python.
  std::optional<PythonKernel> python_;
  Problem problem_;  ///< Lowered, and as the kernel takes it.
  bool transposed_;
  int32_t dtype_;
  int64_t alignment_;
  int64_t workspace_ = 0;
  /// The copies that no thread is launching. The back end's mutex guards them.
  mutable std::vector<loader::Plugin::Kernel> idle_;
};

/// Of a dense tensor of rank 5 or less. Only the first `sizes.size()` count.
std::array<int64_t, 5> dense_strides(torch::Sizes sizes, Layout layout);

}  // namespace convrig::dispatch
