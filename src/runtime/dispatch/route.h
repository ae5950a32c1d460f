#pragma once

#include "runtime/dispatch/kernel.h"
#include "runtime/plan/tally.h"
#include "support/messages.h"

namespace convrig::dispatch {

/// One direction of a call.
struct Pass {
  size_t result = 0;  ///< Its place among the call's results.
  plan::Counter* counter = nullptr;
  const Kernel* kernel = nullptr;  ///< Null leaves it to PyTorch.
  const plan::Decision* decision = nullptr;
};

/// How to serve the calls that have the same shapes, strides and flags. Thread-safe.
class Route {
 public:
  /// The first `checks` calls are compared with PyTorch's. `device` may be null if no pass has a kernel.
  Route(std::vector<Pass> passes, const Device* device, int checks, plan::Tally& tally, Messages& messages);

  /// Throws only what PyTorch's own kernel throws.
  torch::Results serve(torch::Call& call);

 private:
  torch::Results serve_beside_stock(torch::Call& call);
  torch::Results serve_alone(torch::Call& call) const;
  void compute(const Pass& pass, const torch::Call& call, torch::Results& results) const;
  bool agrees(const torch::Call& call, const torch::Results& routed, const torch::Results& stock);
  void count() const;
  void count_fallback(const std::string& cause) const;
  void fall_back_from(const std::exception& error);

  std::vector<Pass> passes_;
  const Device* device_;
  plan::Tally& tally_;
  Messages& messages_;
  bool has_kernels_ = false;
  bool may_be_captured_ = true;
  std::atomic<int> checks_left_;
  std::atomic<bool> has_failed_ = false;
  /// Of the results, as PyTorch gave them on the first call. Compiled code relies on them.
  std::array<std::vector<int64_t>, 3> sizes_, strides_;
  std::once_flag learning_;
  std::atomic<bool> has_learnt_ = false;
};

/// The layer's name, if the plan has it, and its problem.
std::string describe_layer(const plan::Decision& decision);

}  // namespace convrig::dispatch
