#pragma once

#include <memory>

#include "harness/runners/amd/program.h"
#include "harness/runners/plugin/protocol.h"
#include "support/messages.h"

namespace convrig::sweep {

/// Where and how to run, as the user asked.
struct Request {
  std::string device;                 ///< "all", or names with commas between. Empty to use a GPU where there is one.
  std::vector<std::string> backends;  ///< Empty for the device's own.
  std::vector<std::string> plugins;
  std::string cudnn_path;
  bool cudnn_is_optional = false;  ///< Though `backends` names it, it is only there to compare with.
  std::string python;
  runners::Settings settings;
  runners::amd::Options amd;
  std::optional<int64_t> torch_workers;
  int64_t problems = 1;  ///< About how many will be run.
};

/// Our own modules, and the kind of device that each serves.
inline constexpr std::pair<std::string_view, devices::Kind> kModules[] = {
    {"onednn", devices::Kind::cpu}, {"cudnn", devices::Kind::cuda}, {"native", devices::Kind::cuda}};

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
