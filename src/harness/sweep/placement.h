#pragma once

#include "harness/runners/platform.h"
#include "harness/sweep/device_runners.h"

namespace convrig::sweep {

/// A device as --device names it.
struct DeviceName {
  runners::Platform platform = runners::Platform::cpu;
  int index = 0;

  std::string text() const;
  bool operator==(const DeviceName&) const = default;
};

/// Where a request is to run.
struct Placement {
  std::vector<DeviceName> devices;
  /// The request's, or on an AMD GPU the default. Empty for the device's own module.
  std::vector<std::string> backends;
  /// The one device is a GPU that nobody asked for, and the CPU will do if it fails.
  bool may_use_cpu = false;
};

/// Chooses what the request leaves open. Throws an Error if its devices and back ends don't go together.
Placement place(const Request& request, Messages& messages);

/// Whether it has a runner of its own, and is no module of our worker.
bool is_outside_backend(std::string_view backend);

}  // namespace convrig::sweep
