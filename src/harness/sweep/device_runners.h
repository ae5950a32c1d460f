#pragma once

#include <memory>

#include "harness/runners/request.h"
#include "support/messages.h"

namespace convrig::sweep {

using runners::Request;

/// One device's runners, which take turns at each problem.
using DeviceRunners = std::vector<std::unique_ptr<runners::Runner>>;

/// A device that is yet to be opened, by the thread that will use it.
struct DevicePlan {
  std::string device;
  int sharers = 1;  ///< How many times --device names it.
  /// Starts the runners. Throws an Error that names the cure if one of them cannot work.
  std::function<DeviceRunners()> open;
};

/// A plan for each device that the request calls for. Both arguments must outlive the plans. Throws an Error.
std::vector<DevicePlan> plan_devices(const Request& request, Messages& messages);
/// Opens the first of those.
DeviceRunners open_runners(const Request& request, Messages& messages);

/// "NVIDIA H100 (driver 580.1): cudnn with cuDNN 9.19.0 (/usr/lib/libcudnn.so.9)".
std::string describe(const Setup& setup);

}  // namespace convrig::sweep
