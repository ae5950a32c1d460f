#include "harness/sweep/placement.h"

#include <algorithm>

#include "harness/runners/amd/cards.h"
#include "harness/runners/plugin/worker_process.h"
#include "harness/runners/table.h"
#include "runtime/loader/traits.h"
#include "support/process/python.h"

namespace convrig::sweep {
namespace {

using runners::Backend;
using runners::DeviceName;
using runners::Platform;

DeviceName parse_device(std::string_view text) {
  constexpr int64_t kMostDevices = 10'000;
  const auto parts = split(trim(text), ':');
  const auto platform = find_named<Platform>(parts.front());
  const int64_t index = parts.size() == 1 ? 0 : to_integer(parts.back()).value_or(-1);
  if (!platform || parts.size() > 2 || index < 0 || index >= (platform == Platform::cpu ? 1 : kMostDevices)) {
    throw Error("--device is {}; expected cpu, cuda[:N], hip[:N], a list of these, or all", in_quotes(text));
  }
  return {*platform, static_cast<int>(index)};
}

// Nothing for one that runs anywhere, and for a user's plug-in, which must be loaded to tell.
std::optional<Platform> platform_of(std::string_view name) {
  const Backend* backend = runners::find_backend(name);
  return backend != nullptr ? backend->platform : std::nullopt;
}

// The one kind of device that all that was named runs on, if anything says.
std::optional<Platform> required_platform(const Placement& placement) {
  std::optional<Platform> platform;
  std::string first;
  const auto require = [&](std::optional<Platform> needed, const std::string& by) {
    if (needed && platform && needed != platform) {
      throw Error("{} does not run {}; one run uses one kind of device, and 'convrig compare' sets two side by side",
                  by, first);
    }
    if (!needed || platform) return;
    platform = needed;
    first = (placement.devices.empty() ? "beside " : "on ") + by;
  };
  for (const DeviceName& device : placement.devices) {
    if (device.platform != placement.devices.front().platform) throw Error("--device names two kinds of device");
    require(device.platform, "--device " + device.text());
  }
  for (const std::string& backend : placement.backends) require(platform_of(backend), backend);
  return platform;
}

// A flag that only one platform's back end has says which is meant.
std::vector<std::string> implied_backends(const Request& request) {
  std::vector<std::string> backends;
  for (const Backend& backend : runners::all_backends()) {
    const auto is_given = [&](const Backend::Flag& flag) { return flag.is_given(request); };
    if (backend.platform && std::any_of(backend.flags.begin(), backend.flags.end(), is_given))
      backends.emplace_back(backend.name);
  }
  return backends;
}

void warn_of_idle_options(const Request& request, const std::vector<std::string>& backends, Messages& messages) {
  for (const Backend& backend : runners::all_backends()) {
    if (std::count(backends.begin(), backends.end(), backend.name) > 0) continue;
    for (const Backend::Flag& flag : backend.flags) {
      if (flag.is_given(request))
        messages.warn(fmt::format("{} has no effect without --backend {}", flag.name, backend.name));
    }
  }
}

void warn_of_idle_cudnn(const Request& request, Platform platform, const std::vector<std::string>& backends,
                        Messages& messages) {
  for (const Backend& backend : runners::all_backends()) {
    if (request.cudnn_path.empty() || loader::traits_of(backend.name).library != &loader::CudaLibraries::cudnn)
      continue;
    if (backend.platform == platform && (backends.empty() || std::ranges::count(backends, backend.name) > 0)) continue;
    messages.warn(fmt::format("--cudnn has no effect without --backend {}", backend.name));
  }
}

// Without one, `obstacles` gets the reason why each is missing.
std::optional<std::string> first_amd_backend(const Request& request, std::string& obstacles) {
  for (const Backend& backend : runners::all_backends()) {
    if (backend.is_plugin() || backend.platform.value_or(Platform::hip) != Platform::hip) continue;
    try {
      backend.locate(request);
      return std::string(backend.name);
    } catch (const std::runtime_error& error) {
      obstacles += fmt::format("{}{}", obstacles.empty() ? "" : "; ", error.what());
    }
  }
  // A --python that cannot run is the user's mistake, and no reason to use the CPU.
  if (!request.python.empty()) static_cast<void>(process::Python(request.python).missing({"torch"}));
  return std::nullopt;
}

Platform default_platform(const Request& request, const Placement& placement, Messages& messages) {
  if (devices::nvidia_gpu_present()) return Platform::cuda;
  if (!request.plugins.empty()) return Platform::cpu;
  std::string obstacle = runners::amd::why_cards_are_unusable();
  if (!runners::amd::find_cards().empty() && (!placement.backends.empty() || first_amd_backend(request, obstacle)))
    return Platform::hip;
  if (!obstacle.empty()) messages.warn("this machine's AMD GPU cannot be used, so these are CPU times: " + obstacle);
  return Platform::cpu;
}

// 1 where they cannot be counted: opening that one then says why.
int64_t count_devices(Platform platform) {
  if (platform == Platform::hip) return std::max<int64_t>(1, std::ssize(runners::amd::find_cards()));
  try {
    return platform == Platform::cpu
               ? 1
               : runners::plugin::WorkerProcess({.device = {devices::Kind::cuda, 0}}).introduction().device_count;
  } catch (const Error&) {
    return 1;
  }
}

}  // namespace

Placement place(const Request& request, Messages& messages) {
  loader::require_chosen_cudnn(request.cudnn_path);
  Placement placement{.backends = request.backends.empty() ? implied_backends(request) : request.backends};
  const bool wants_all = equal_ignoring_case(request.device, "all");
  if (!wants_all && !request.device.empty()) {
    for (const std::string_view device : split(request.device, ',')) placement.devices.push_back(parse_device(device));
  }
  const std::optional<Platform> required = required_platform(placement);
  const Platform platform = required ? *required : default_platform(request, placement, messages);
  if (placement.devices.empty()) {
    const int64_t count = wants_all ? count_devices(platform) : 1;
    for (int index = 0; index < count; ++index) placement.devices.push_back({platform, index});
  }
  if (platform == Platform::hip && placement.backends.empty()) {
    std::string obstacles;
    const auto backend = first_amd_backend(request, obstacles);
    if (!backend) throw Error("nothing here runs on an AMD GPU: {}", obstacles);
    placement.backends = {*backend};
  }
  warn_of_idle_options(request, placement.backends, messages);
  warn_of_idle_cudnn(request, platform, placement.backends, messages);
  const auto runs_anywhere = [](const std::string& name) {
    const Backend* backend = runners::find_backend(name);
    return backend != nullptr && !backend->platform;
  };
  const bool has_cpu_form =
      platform == Platform::cuda || std::all_of(placement.backends.begin(), placement.backends.end(), runs_anywhere);
  placement.may_use_cpu = !required && !wants_all && platform != Platform::cpu && has_cpu_form;
  return placement;
}

}  // namespace convrig::sweep
