#pragma once

#include <algorithm>

#include "core/setup.h"
#include "harness/devices/device.h"
#include "harness/runners/plugin/watchdog.h"
#include "harness/runners/runner.h"

// What a supervisor and its worker say to each other: a JSON record a line, each with a "type". Both are the same
// program, so none of this is public.
//
//   supervisor: settings; then prepare (a Job) and run (its id), in the same order of jobs
//   worker:     device, then setup or unavailable for each plug-in, then ready; to each run: kernels, result..., done;
//               and fatal, just before it exits
namespace convrig::runners::plugin {

inline constexpr int kWatchdogDescriptor = 4;

struct PluginFile {
  std::string path;
  std::string library;  ///< The file that it should wrap; empty for its own choice.
};

struct WorkerSettings {
  devices::DeviceId device;
  std::vector<PluginFile> plugins;
  runners::Settings run;
};

struct Job {
  int64_t id = 0;
  Problem problem;
  std::vector<std::string> backends;
  /// Kernels that crashed or hung. They are not built again, and these results stand for them.
  std::vector<Result> blamed;
  /// Try nothing but this, on the main thread. An empty name stands for the listing alone.
  std::optional<std::string> only_kernel;

  bool includes(const std::string& backend) const { return std::count(backends.begin(), backends.end(), backend) > 0; }
};

Record message_of_type(std::string_view type);

Record to_message(const WorkerSettings& settings);
WorkerSettings settings_from(const Record& message);
Record to_message(const Job& job);
Job job_from(const Record& message);
Record to_message(const Setup& setup);
Setup setup_from(const Record& message);

}  // namespace convrig::runners::plugin
