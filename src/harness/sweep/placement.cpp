#include "harness/sweep/placement.h"

#include <algorithm>

#include "harness/runners/amd/ck/runner.h"
#include "harness/runners/amd/miopen/runner.h"
#include "harness/runners/plugin/worker_process.h"
#include "support/process/python.h"

namespace convrig::sweep {
namespace {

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

// Nothing for torch, which runs anywhere, and for a plug-in, which must be loaded to tell.
std::optional<Platform> platform_of(std::string_view backend) {
  if (backend == "ck" || backend == "miopen") return Platform::hip;
  for (const auto& [module, kind] : kModules) {
    if (module == backend) return kind == devices::Kind::cpu ? Platform::cpu : Platform::cuda;
  }
  return std::nullopt;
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

// An option that only one of AMD's programs has says which is meant.
std::vector<std::string> implied_backends(const runners::amd::Options& amd) {
  std::vector<std::string> backends;
  if (!amd.driver_path.empty()) backends.emplace_back("miopen");
  if (!amd.profiler_path.empty() || !amd.profiler_output.empty() || !amd.split_k.empty()) backends.emplace_back("ck");
  return backends;
}

void warn_of_idle_options(const Request& request, const std::vector<std::string>& backends, Messages& messages) {
  const auto check = [&](bool is_given, std::string_view option, std::string_view backend) {
    if (is_given && std::count(backends.begin(), backends.end(), backend) == 0)
      messages.warn(fmt::format("{} has no effect without --backend {}", option, backend));
  };
  check(!request.amd.driver_path.empty(), "--driver-path", "miopen");
  check(!request.amd.profiler_path.empty(), "--profiler-path", "ck");
  check(!request.amd.profiler_output.empty(), "--profiler-output", "ck");
  check(!request.amd.split_k.empty(), "--split-k", "ck");
  check(request.torch_workers.has_value(), "--torch-workers", "torch");
}

std::optional<std::string> first_amd_backend(const Request& request) {
  if (runners::amd::find_installed(runners::amd::kDriverName)) return "miopen";
  if (runners::amd::find_installed(runners::amd::kProfilerName)) return "ck";
  try {
    if (process::Python(request.python).missing({"torch"}).empty()) return "torch";
  } catch (const std::runtime_error&) {
    if (!request.python.empty()) throw;
  }
  return std::nullopt;
}

constexpr const char* kNoAmdBackend = "MIOpenDriver and ckProfiler are not on PATH, and Python has no PyTorch";

Platform default_platform(const Request& request, const Placement& placement, Messages& messages) {
  if (devices::nvidia_gpu_present()) return Platform::cuda;
  if (!request.plugins.empty()) return Platform::cpu;
  std::string obstacle = runners::amd::why_cards_are_unusable();
  if (!runners::amd::find_cards().empty()) {
    if (!placement.backends.empty() || first_amd_backend(request)) return Platform::hip;
    obstacle = kNoAmdBackend;
  }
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

std::string DeviceName::text() const {
  return platform == Platform::cpu ? "cpu" : fmt::format("{}:{}", name(platform), index);
}

Placement place(const Request& request, Messages& messages) {
  Placement placement{.backends = request.backends.empty() ? implied_backends(request.amd) : request.backends};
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
    const auto backend = first_amd_backend(request);
    if (!backend) throw Error("nothing here runs on an AMD GPU: {}", kNoAmdBackend);
    placement.backends = {*backend};
  }
  warn_of_idle_options(request, placement.backends, messages);
  const bool is_ours_or_torch = platform == Platform::cuda || placement.backends == std::vector<std::string>{"torch"};
  placement.may_use_cpu = !required && !wants_all && platform != Platform::cpu && is_ours_or_torch;
  return placement;
}

bool is_outside_backend(std::string_view backend) {
  return backend == "torch" || platform_of(backend) == Platform::hip;
}

}  // namespace convrig::sweep
