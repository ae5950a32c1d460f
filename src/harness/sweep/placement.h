#pragma once

#include "harness/runners/platform.h"
#include "harness/sweep/device_runners.h"

namespace convrig::sweep {

/// Where a request is to run.
struct Placement {
  std::vector<runners::DeviceName> devices;
  /// The request's, or on an AMD GPU the default. Empty for the device's own plug-ins.
  std::vector<std::string> backends;
  /// The one device is a GPU that nobody asked for, and the CPU will do if it fails.
  bool may_use_cpu = false;
};

/// Chooses what the request leaves open. Throws an Error if its devices and back ends don't go together.
Placement place(const Request& request, Messages& messages);

}  // namespace convrig::sweep
