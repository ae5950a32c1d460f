#pragma once

#include <memory>

#include "core/messages.h"
#include "run/protocol.h"

namespace convrig::run {

/// Where and how to run, as the user asked.
struct Request {
  std::string device;                 ///< Empty to use a GPU where there is one.
  std::vector<std::string> backends;  ///< Empty for the device's own.
  std::vector<std::string> plugins;
  std::string cudnn_path;
  std::string python;
  runners::Settings settings;
};

/// Our own modules, and the kind of device that each serves.
inline constexpr std::pair<std::string_view, devices::Kind> kModules[] = {{"onednn", devices::Kind::cpu},
                                                                          {"cudnn", devices::Kind::cuda}};

/// Runners that take turns at each problem.
using Lane = std::vector<std::unique_ptr<runners::Runner>>;

/// Starts the runners that the request calls for. Throws an Error that names the cure if one of them cannot work.
Lane open_lane(const Request& request, Messages& messages);

/// "NVIDIA H100 (driver 580.1): cudnn with cuDNN 9.19.0 (/usr/lib/libcudnn.so.9)".
std::string describe(const Setup& setup);

}  // namespace convrig::run
