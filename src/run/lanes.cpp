#include "run/lanes.h"

#include <algorithm>
#include <filesystem>

#include "run/cudnn_search.h"
#include "run/worker_runner.h"

namespace convrig::run {
namespace {

using devices::DeviceId;
using devices::Kind;

// A plug-in is for another kind of device than the one tried.
class OtherDevice : public Error {
 public:
  using Error::Error;
};

DeviceId parse_device(const std::string& text) {
  const std::string lower = to_lower(text);
  if (lower == "cpu") return {Kind::cpu, 0};
  const auto index = lower == "cuda" ? 0 : lower.starts_with("cuda:") ? to_integer(lower.substr(5)) : std::nullopt;
  if (!index || *index < 0 || *index > 9999)
    throw Error("--device is {}; expected cpu, cuda or cuda:N", in_quotes(text));
  return {Kind::cuda, static_cast<int>(*index)};
}

std::optional<Kind> kind_of_module(std::string_view backend) {
  for (const auto& [name, kind] : kModules) {
    if (name == backend) return kind;
  }
  return std::nullopt;
}

bool names(const Request& request, std::string_view backend) {
  return std::find(request.backends.begin(), request.backends.end(), backend) != request.backends.end();
}

std::unique_ptr<WorkerRunner> open_worker(const Request& request, DeviceId device, bool with_plugins,
                                          Messages& messages) {
  WorkerSettings settings{.device = device, .run = request.settings};
  for (const auto& [name, kind] : kModules) {
    if (kind != device.kind || !(request.backends.empty() || names(request, name))) continue;
    settings.modules.push_back(devices::module_path(name));
    if (name == "cudnn") settings.cudnn_path = find_cudnn(request.cudnn_path, request.python);
  }
  if (with_plugins) settings.modules.insert(settings.modules.end(), request.plugins.begin(), request.plugins.end());

  auto runner = std::make_unique<WorkerRunner>(settings);
  for (const auto& [module, why, wrong_device] : runner->introduction().unavailable) {
    if (wrong_device) throw OtherDevice("{}", why);
    const bool is_plugin = std::count(request.plugins.begin(), request.plugins.end(), module) > 0;
    if (is_plugin || !request.backends.empty() || runner->setups().empty()) throw Error("{}", why);
    messages.warn(fmt::format("there is no library to compare with: {}", why));
  }
  return runner;
}

// On a GPU if one can be used, unless a plug-in is for the CPU.
std::unique_ptr<WorkerRunner> open_default_worker(const Request& request, Messages& messages) {
  if (devices::nvidia_gpu_present()) {
    try {
      return open_worker(request, {Kind::cuda, 0}, true, messages);
    } catch (const OtherDevice&) {
      return open_worker(request, {Kind::cpu, 0}, true, messages);
    } catch (const Error& error) {
      if (!request.cudnn_path.empty()) throw;
      messages.warn(fmt::format("this machine's NVIDIA GPU cannot be used, so these are CPU times: {}", error.what()));
    }
  }
  return open_worker(request, {Kind::cpu, 0}, true, messages);
}

void require_known_backends(const Request& request, const Lane& lane) {
  std::vector<std::string> opened;
  for (const auto& runner : lane) {
    for (const Setup& setup : runner->setups()) {
      if (std::count(opened.begin(), opened.end(), setup.backend) > 0) {
        throw Error("two back ends are called {}; give each plug-in a name of its own", in_quotes(setup.backend));
      }
      opened.push_back(setup.backend);
    }
  }
  for (const std::string& backend : request.backends) {
    if (std::count(opened.begin(), opened.end(), backend) > 0) continue;
    if (kind_of_module(backend)) throw Error("{} does not run on --device {}", backend, request.device);
    throw Error("there is no back end {}; 'convrig info' lists them", in_quotes(backend));
  }
}

}  // namespace

Lane open_lane(const Request& request, Messages& messages) {
  Lane lane;
  if (!request.device.empty()) {
    lane.push_back(open_worker(request, parse_device(request.device), true, messages));
  } else {
    for (const auto& [name, kind] : kModules) {
      if (names(request, name)) lane.push_back(open_worker(request, {kind, 0}, lane.empty(), messages));
    }
    if (lane.empty()) lane.push_back(open_default_worker(request, messages));
  }
  require_known_backends(request, lane);
  return lane;
}

std::string describe(const Setup& setup) {
  const auto detail = [&](const char* key, fmt::format_string<const std::string&> text) {
    const auto found = setup.details.find(key);
    return found != setup.details.end() ? fmt::format(text, found->second) : "";
  };
  return fmt::format("{}{}{}: {} with {}{}", setup.device, detail("threads", ", {} threads"),
                     detail("driver", ", driver {}"), setup.backend, setup.library, detail("library_path", " ({})"));
}

}  // namespace convrig::run
