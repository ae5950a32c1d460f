#pragma once

#include <memory>
#include <span>

#include "harness/runners/platform.h"
#include "harness/runners/plugin/protocol.h"
#include "harness/runners/request.h"
#include "support/messages.h"

namespace convrig::runners {

/// What a runner is opened with. The messages outlive the runner.
struct OpenContext {
  const Request& request;
  DeviceName device;
  int devices;  ///< How many share the workload and the host.
  Messages& messages;
};

/// A back end that comes with convrig: a plug-in called NAME.so, unless it has `open`. What loading a plug-in
/// takes is in runtime/loader/traits.h.
struct Backend {
  /// A flag that only this back end heeds.
  struct Flag {
    std::string_view name;
    bool (*is_given)(const Request&);
  };

  std::string_view name;
  std::optional<Platform> platform;  ///< Nothing if it runs on any.

  /// convrig's own kernels have no library's default among them, and leave many problems out.
  bool is_native = false;
  /// It lists the kernels that it favours first, and its last ones take long to build, so `tune` tries only this many.
  std::optional<size_t> kernels_for_tuning;

  /// Both throw a std::runtime_error that says why the back end cannot be used.
  std::unique_ptr<Runner> (*open)(const OpenContext&) = nullptr;
  std::string (*locate)(const Request&) = nullptr;
  std::vector<Flag> flags;
  /// Its runner is an amd::ProgramRunner, whose commands --dry-run can print.
  bool has_commands = false;

  bool is_plugin() const { return open == nullptr; }
};

std::span<const Backend> all_backends();
/// Null for any other name, which may be that of a user's plug-in.
const Backend* find_backend(std::string_view name);
/// The names that the table lacks.
std::vector<std::string> plugins_among(std::vector<std::string> backends);

/// The files of the platform's own plug-ins, or of those that `is_wanted` picks. Throws an Error if the request names
/// a library that does not exist.
std::vector<plugin::PluginFile> plugin_files(Platform platform, const Request& request,
                                             const std::function<bool(const Backend&)>& is_wanted = nullptr);

}  // namespace convrig::runners
