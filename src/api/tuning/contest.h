#pragma once

#include "api/tuning/choice.h"
#include "support/messages.h"
#include "support/process/client.h"
#include "workloads/capture/journal.h"

namespace convrig::api::tuning {

/// As python/torch_worker/contest.py takes them.
Record record_of(const capture::CallSettings& settings);

/// Sets verified kernels against PyTorch's own. They run in a PyTorch process, routed as `apply` routes them, so that
/// every copy, allocation and bias pass counts.
class Contest {
 public:
  struct Settings {
    std::string python;
    std::string device;             ///< "cpu" or "cuda:N".
    capture::CallSettings program;  ///< Both sides run under these.
    bool force = false;             ///< The kernel need not be faster.
    process::Seconds timeout;
  };

  /// Starts PyTorch, without waiting for it.
  Contest(Settings settings, Messages& messages);

  /// Gives the decision a kernel or a reason, and its times. False if PyTorch could not run the layer, which has then
  /// been reported. Throws an Error if PyTorch cannot be used at all, and process::Interrupted.
  /// `holder` is a kernel from an earlier tuning. It competes too, but gives way to a forced one, and may be stale.
  bool decide(plan::Decision& decision, std::vector<plan::KernelChoice> candidates,
              const std::optional<plan::KernelChoice>& holder, bool has_bias);

 private:
  struct Timed {
    plan::Decision decision;
    double share;  ///< Of PyTorch's time.
  };

  void start();
  std::optional<Timed> time(plan::Decision& decision, const std::optional<plan::KernelChoice>& kernel, bool has_bias);
  Record ask(std::string_view op, const plan::Decision& decision, bool has_bias);

  Settings settings_;
  Messages& messages_;
  std::optional<process::Client> worker_;
  bool has_greeted_ = false;
};

}  // namespace convrig::api::tuning
