#pragma once

#include "core/setup.h"
#include "runtime/plan/plan.h"

// Which kernels may take PyTorch's place, and when one should.
namespace convrig::api::tuning {

/// Each back end's best kernel, if it is exact, fastest first. `plugins` are the user's own files.
std::vector<plan::KernelChoice> candidates_of(const Outcome& outcome, const std::vector<Setup>& setups,
                                              const std::vector<std::string>& plugins);

/// Samples of one call through PyTorch's operator. On the CPU the two are the same.
struct CallTimes {
  std::vector<double> device_us;
  std::vector<double> host_us;

  double median_us() const;
  /// A program runs at the pace of the slower of the device and the host.
  double pace_us() const;
};

/// It is faster on one count by more than the noise, and that is not undone on the other.
bool is_faster(const CallTimes& routed, const CallTimes& stock);

/// Errors are relative to a result in a wider type.
struct Accuracy {
  double routed_error = 0;
  double stock_error = 0;
  bool loses_nan = false;
};

/// Why the kernel must not stand in for PyTorch's, or nothing.
std::string objection_to(const Accuracy& accuracy);

}  // namespace convrig::api::tuning
