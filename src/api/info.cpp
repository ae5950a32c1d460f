#include "api/info.h"

#include <filesystem>

#include "harness/runners/amd/cards.h"
#include "harness/runners/plugin/worker_process.h"
#include "harness/runners/table.h"
#include "runtime/loader/cuda_libraries.h"

namespace convrig::api {
namespace {

std::string device_text(const Setup& device) {
  std::string text = device.device;
  for (const auto& [key, value] : device.details) {
    if (!value.empty()) text += fmt::format("; {}: {}", key, value);
  }
  return text;
}

void add_devices_of(devices::Kind kind, const runners::Request& request, Inventory& inventory) {
  const bool is_cpu = kind == devices::Kind::cpu;
  const runners::Platform platform = is_cpu ? runners::Platform::cpu : runners::Platform::cuda;
  std::vector<std::string_view> backends;
  for (const runners::Backend& backend : runners::all_backends()) {
    if (backend.is_plugin() && backend.platform == platform) backends.push_back(backend.name);
  }
  try {
    if (!is_cpu && !devices::nvidia_gpu_present()) throw Error("this machine has no NVIDIA GPU");
    const runners::plugin::WorkerSettings settings{{kind, 0}, runners::plugin_files(platform, request)};
    const runners::plugin::WorkerProcess::Introduction found = runners::plugin::WorkerProcess(settings).introduction();
    for (Setup setup : found.setups) {
      inventory.backends.push_back(
          {setup.backend, fmt::format("{} ({})", setup.library, setup.details["library_path"])});
    }
    for (const auto& plugin : found.unavailable) {
      inventory.backends.push_back({std::filesystem::path(plugin.path).stem().string(), plugin.why, true});
    }
    backends.clear();
    inventory.devices.push_back({is_cpu ? "cpu" : "cuda:0", device_text(found.device)});
    for (int index = 1; index < found.device_count; ++index) {
      inventory.devices.push_back(
          {fmt::format("cuda:{}", index),
           device_text(runners::plugin::WorkerProcess({.device = {kind, index}}).introduction().device)});
    }
  } catch (const Error& error) {
    inventory.devices.push_back({is_cpu ? "cpu" : "cuda", error.what(), true});
    for (const std::string_view backend : backends)
      inventory.backends.push_back({std::string(backend), error.what(), true});
  }
}

void add_outside_backends(const runners::Request& request, Inventory& inventory) {
  namespace amd = runners::amd;
  const std::vector<amd::Card> cards = amd::find_cards();
  for (size_t i = 0; i < cards.size(); ++i) inventory.devices.push_back({fmt::format("hip:{}", i), cards[i].name});
  if (const std::string why = amd::why_cards_are_unusable(); cards.empty()) {
    inventory.devices.push_back({"hip", why.empty() ? "this machine has no AMD GPU" : why, true});
  }
  for (const runners::Backend& backend : runners::all_backends()) {
    if (backend.is_plugin()) continue;
    try {
      inventory.backends.push_back({std::string(backend.name), backend.locate(request)});
    } catch (const std::runtime_error& error) {
      inventory.backends.push_back({std::string(backend.name), error.what(), true});
    }
  }
}

}  // namespace

Inventory info(const runners::Request& request) {
  loader::require_chosen_cudnn(request.cudnn_path);
  Inventory inventory{.formats = formats::all_formats()};
  add_devices_of(devices::Kind::cpu, request, inventory);
  add_devices_of(devices::Kind::cuda, request, inventory);
  add_outside_backends(request, inventory);
  return inventory;
}

}  // namespace convrig::api
