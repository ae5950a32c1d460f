#pragma once

#include "support/messages.h"
#include "workloads/capture/presets.h"

namespace convrig::capture {

enum class Device { automatic, cpu, cuda };

struct ModelRequest {
  std::vector<std::string> models;  ///< "all" stands for every built-in one.
  zoo::Grid grid;
  std::optional<Preset> preset;
  std::vector<Dtype> dtypes;
  std::vector<Layout> layouts;
  bool training = false;
  /// Unless it is automatic, even a built-in model runs in PyTorch.
  Device device = Device::automatic;
  std::string python;  ///< The value of --python.
  bool verbose = false;
  bool fused = false;

  /// Whether any option was given that means nothing for a program.
  bool describes_models() const {
    return !models.empty() || !grid.empty() || preset || !dtypes.empty() || !layouts.empty() || training ||
           device != Device::automatic;
  }
};

/// Every model on every input, merged. A run that fails is reported as left out; if all do, it throws an Error.
Workload capture_models(const ModelRequest& request, Messages& messages);

}  // namespace convrig::capture

template <>
inline constexpr auto convrig::kNames<convrig::capture::Device> = std::to_array<std::string_view>({"auto", "cpu",
                                                                                                   "cuda"});
