#include "api/info.h"

#include <filesystem>

#include "harness/runners/amd/cards.h"
#include "harness/runners/plugin/worker_process.h"
#include "harness/runners/table.h"
#include "workloads/formats/format.h"

namespace convrig::api {
namespace {

struct Sections {
  std::string devices = "Devices\n";
  std::string backends = "Back ends\n";
};

std::string line_of(std::string_view name, std::string_view text) {
  return fmt::format("  {:<13}{}\n", name, printable(text));
}

std::string device_text(const Setup& device) {
  std::string text = device.device;
  for (const auto& [key, value] : device.details) {
    if (!value.empty()) text += fmt::format("; {}: {}", key, value);
  }
  return text;
}

void add_devices_of(devices::Kind kind, const sweep::Request& request, Sections& sections) {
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
      sections.backends += line_of(setup.backend, fmt::format("{} ({})", setup.library, setup.details["library_path"]));
    }
    for (const auto& plugin : found.unavailable) {
      sections.backends += line_of(std::filesystem::path(plugin.path).stem().string(), "missing: " + plugin.why);
    }
    backends.clear();
    sections.devices += line_of(is_cpu ? "cpu" : "cuda:0", device_text(found.device));
    for (int index = 1; index < found.device_count; ++index) {
      sections.devices +=
          line_of(fmt::format("cuda:{}", index),
                  device_text(runners::plugin::WorkerProcess({.device = {kind, index}}).introduction().device));
    }
  } catch (const Error& error) {
    sections.devices += line_of(is_cpu ? "cpu" : "cuda", fmt::format("missing: {}", error.what()));
    for (const std::string_view backend : backends)
      sections.backends += line_of(backend, fmt::format("missing: {}", error.what()));
  }
}

void add_outside_backends(const sweep::Request& request, Sections& sections) {
  namespace amd = runners::amd;
  const std::vector<amd::Card> cards = amd::find_cards();
  for (size_t i = 0; i < cards.size(); ++i) sections.devices += line_of(fmt::format("hip:{}", i), cards[i].name);
  if (const std::string why = amd::why_cards_are_unusable(); cards.empty()) {
    sections.devices += line_of("hip", "missing: " + (why.empty() ? "this machine has no AMD GPU" : why));
  }
  for (const runners::Backend& backend : runners::all_backends()) {
    if (backend.is_plugin()) continue;
    try {
      sections.backends += line_of(backend.name, backend.locate(request));
    } catch (const std::runtime_error& error) {
      sections.backends += line_of(backend.name, fmt::format("missing: {}", error.what()));
    }
  }
}

}  // namespace

std::string inventory(const sweep::Request& request) {
  Sections sections;
  add_devices_of(devices::Kind::cpu, request, sections);
  add_devices_of(devices::Kind::cuda, request, sections);
  add_outside_backends(request, sections);
  std::string formats = "Formats\n";
  for (const formats::Format& format : formats::all_formats()) {
    formats += line_of(format.name, fmt::format("{:<5}{:<7}{}", format.read != nullptr ? "read" : "",
                                                format.write != nullptr ? "write" : "", format.summary));
  }
  return fmt::format("convrig {}\n\n{}\n{}\n{}", CONVRIG_VERSION, sections.devices, sections.backends, formats);
}

}  // namespace convrig::api
