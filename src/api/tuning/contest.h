#pragma once

#include "api/tuning/choice.h"
#include "support/messages.h"
#include "support/process/client.h"

namespace convrig::api::tuning {

/// Sets verified kernels against PyTorch's own. They run in a PyTorch process, routed as `apply` routes them, so that
/// every copy, allocation and bias pass counts.
class Contest {
 public:
  struct Settings {
    std::string python;
    std::string device;      ///< "cpu" or "cuda:N".
    bool benchmark = false;  ///< torch.backends.cudnn.benchmark
    bool force = false;      ///< The kernel need not be faster.
    process::Seconds timeout;
  };

  /// Starts PyTorch, without waiting for it.
  Contest(Settings settings, Messages& messages);

  /// Gives the decision a kernel or a reason, and its times. False if PyTorch could not run the layer, which has then
  /// been reported. Throws an Error if PyTorch cannot be used at all, and process::Interrupted.
  bool decide(plan::Decision& decision, const std::vector<plan::KernelChoice>& candidates, bool has_bias);

 private:
  void start();
  Record ask(std::string_view op, const plan::Decision& decision, bool has_bias);

  Settings settings_;
  Messages& messages_;
  std::optional<process::Client> worker_;
  bool has_greeted_ = false;
};

}  // namespace convrig::api::tuning
