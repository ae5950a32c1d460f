#include "harness/sweep/device_runners.h"

#include <algorithm>
#include <filesystem>

#include "harness/runners/plugin/worker_runner.h"
#include "harness/runners/python/runner.h"
#include "harness/runners/table.h"
#include "harness/sweep/placement.h"
#include "support/process/python.h"

namespace convrig::sweep {
namespace {

using devices::Kind;
using runners::DeviceName;
using runners::Platform;

// A plug-in is for another kind of device than the one tried.
class OtherDevice : public Error {
 public:
  using Error::Error;
};

bool names(const std::vector<std::string>& backends, std::string_view backend) {
  return std::find(backends.begin(), backends.end(), backend) != backends.end();
}

std::unique_ptr<runners::Runner> open_worker(const Request& request, DeviceName device, Messages& messages) {
  if (device.platform == Platform::hip)
    throw Error("plug-ins run on the CPU or an NVIDIA GPU, not on {}", device.text());
  const auto is_wanted = [&](const runners::Backend& backend) {
    if (!request.backends.empty()) return names(request.backends, backend.name);
    // The default kernels are what a library's users get, and the native ones are no part of that.
    return !backend.is_native || request.settings.kernel != "default";
  };
  runners::plugin::WorkerSettings settings{{device.platform == Platform::cpu ? Kind::cpu : Kind::cuda, device.index},
                                           runners::plugin_files(device.platform, request, is_wanted),
                                           request.settings};
  for (const std::string& path : request.plugins) {
    if (!process::is_python_file(path)) settings.plugins.push_back({path});
  }

  auto runner = std::make_unique<runners::plugin::WorkerRunner>(settings, messages);
  for (const auto& [path, why, wrong_device] : runner->introduction().unavailable) {
    if (wrong_device) throw OtherDevice("{}", why);
    const runners::Backend* backend = runners::find_backend(std::filesystem::path(path).stem().string());
    if (backend == nullptr || names(request.plugins, path)) throw Error("{}", why);
    const bool is_native = backend->is_native;
    // The native kernels alone would leave most problems out.
    const bool is_optional = request.backends.empty() ? is_native || !request.plugins.empty()
                                                      : names(request.optional_backends, backend->name);
    if (!is_optional) throw Error("{}", why);
    messages.warn(fmt::format(
        "{}: {}", is_native ? "the native kernels are left out" : "there is no library to compare with", why));
  }
  return runner;
}

void require_known_backends(const Request& request, const DeviceRunners& runners) {
  std::vector<std::string> opened;
  for (const auto& runner : runners) {
    for (const Setup& setup : runner->setups()) {
      if (names(opened, setup.backend)) {
        throw Error("two back ends are called {}; give each plug-in a name of its own", in_quotes(setup.backend));
      }
      opened.push_back(setup.backend);
    }
  }
  for (const std::string& backend : request.backends) {
    if (names(opened, backend) || names(request.optional_backends, backend)) continue;
    throw Error("there is no back end {}; 'convrig info' lists them, and --plugin FILE adds one", in_quotes(backend));
  }
}

DeviceRunners open_on(const Request& request, DeviceName device, int devices, Messages& messages) {
  DeviceRunners runners;
  std::vector<std::string> python_files;
  std::ranges::copy_if(request.plugins, std::back_inserter(python_files), process::is_python_file);
  const auto is_for_worker = [&](const std::string& name) {
    const runners::Backend* backend = runners::find_backend(name);
    const auto is_its_file = [&](const std::string& path) { return std::filesystem::path(path).stem() == name; };
    return backend != nullptr ? backend->is_plugin() : std::ranges::none_of(python_files, is_its_file);
  };
  if (request.backends.empty() || request.plugins.size() > python_files.size() ||
      std::ranges::any_of(request.backends, is_for_worker)) {
    runners.push_back(open_worker(request, device, messages));
  }
  for (auto name = request.backends.begin(); name != request.backends.end(); ++name) {
    const runners::Backend* backend = runners::find_backend(*name);
    if (backend == nullptr || backend->is_plugin() || std::find(request.backends.begin(), name, *name) != name)
      continue;
    runners.push_back(backend->open({request, device, devices, messages}));
  }
  for (const std::string& path : python_files)
    runners.push_back(runners::python::open_plugin({request, device, devices, messages}, path));
  require_known_backends(request, runners);
  return runners;
}

// For a GPU that convrig chose by itself. The CPU stands in if a plug-in is for that, or if the GPU cannot be used.
DeviceRunners open_gpu_or_cpu(const Request& on_gpu, const Request& request, DeviceName gpu, Messages& messages) {
  try {
    return open_on(on_gpu, gpu, 1, messages);
  } catch (const OtherDevice&) {
    return open_on(request, {}, 1, messages);
  } catch (const Error& error) {
    if (!request.cudnn_path.empty()) throw;
    // First, since a mistake that has nothing to do with the GPU fails here too.
    DeviceRunners runners = open_on(request, {}, 1, messages);
    messages.warn(fmt::format("this machine's GPU cannot be used, so these are CPU times: {}", error.what()));
    return runners;
  }
}

}  // namespace

std::vector<DevicePlan> plan_devices(const Request& request, Messages& messages) {
  const Placement placement = place(request, messages);
  Request placed = request;
  placed.backends = placement.backends;
  std::vector<DevicePlan> plans;
  for (const DeviceName& device : placement.devices) {
    const auto sharers = static_cast<int>(std::count(placement.devices.begin(), placement.devices.end(), device));
    if (sharers > 1)
      messages.warn(fmt::format("the {} workers on {} disturb each other's times", sharers, device.text()));
    plans.push_back({device.text(), sharers, [placed, placement, device, &request, &messages] {
                       if (placement.may_use_cpu) return open_gpu_or_cpu(placed, request, device, messages);
                       return open_on(placed, device, static_cast<int>(placement.devices.size()), messages);
                     }});
  }
  return plans;
}

DeviceRunners open_runners(const Request& request, Messages& messages) {
  return plan_devices(request, messages).front().open();
}

std::string describe(const Setup& setup) {
  const auto detail = [&](const char* key, fmt::format_string<const std::string&> text) {
    const auto found = setup.details.find(key);
    return found != setup.details.end() ? fmt::format(text, found->second) : "";
  };
  return fmt::format("{}{}{}: {} with {}{}", setup.device,
                     detail("threads", ", {} thread") +
                         (setup.details.contains("threads") && setup.details.at("threads") != "1" ? "s" : ""),
                     detail("driver", ", driver {}"), setup.backend, setup.library, detail("library_path", " ({})"));
}

}  // namespace convrig::sweep
