#include "harness/runners/amd/cards.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "support/error.h"
#include "support/host.h"
#include "support/text.h"

namespace convrig::runners::amd {
namespace {

struct Gpu {
  std::string name;
  std::string uuid;
  std::filesystem::path device_file;
};

// The version is decimal, two digits a part; the name has the last two parts in hexadecimal: 90010 is gfx90a.
std::string architecture(uint64_t version) {
  return fmt::format("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100);
}

std::vector<Gpu> drivers_gpus() {
  std::vector<Gpu> gpus;
  std::error_code ignored;
  for (int node = 0;; ++node) {
    const auto folder = system_path(fmt::format("/sys/class/kfd/kfd/topology/nodes/{}", node));
    if (!std::filesystem::exists(folder, ignored)) return gpus;
    std::map<std::string, uint64_t> properties;
    std::ifstream file(folder / "properties");
    for (std::string key; file >> key;) file >> properties[key];
    if (properties["simd_count"] == 0) continue;  // A CPU, or a GPU outside our control group.

    const std::string render = fmt::format("renderD{}", properties["drm_render_minor"]);
    const std::string product = small_file_text(system_path("/sys/class/drm/" + render + "/device/product_name"));
    const uint64_t units = properties["simd_count"] / std::max<uint64_t>(properties["simd_per_cu"], 1);
    gpus.push_back({fmt::format("{} ({}, {} CUs)",
                                product.empty() ? fmt::format("AMD GPU {:04x}", properties["device_id"]) : product,
                                architecture(properties["gfx_target_version"]), units),
                    fmt::format("GPU-{:016x}", properties["unique_id"]), system_path("/dev/dri/" + render)});
  }
}

bool can_open(const std::filesystem::path& device_file) {
  return process::Descriptor(::open(device_file.c_str(), O_RDWR | O_CLOEXEC)).number() >= 0;
}

// The positions that a list of numbers and UUIDs names. As in ROCm, the list ends at an entry that names none.
std::vector<size_t> visible_positions(const std::vector<Gpu>& gpus, const char* list) {
  std::vector<size_t> positions;
  if (list == nullptr) {
    for (size_t i = 0; i < gpus.size(); ++i) positions.push_back(i);
    return positions;
  }
  for (const std::string_view part : split(list, ',')) {
    const std::string_view entry = trim(part);
    const auto has_uuid = [&](const Gpu& gpu) {
      return entry.size() > 4 && equal_ignoring_case(std::string_view(gpu.uuid).substr(0, entry.size()), entry);
    };
    const auto position = static_cast<size_t>(
        to_integer(entry).value_or(std::find_if(gpus.begin(), gpus.end(), has_uuid) - gpus.begin()));
    if (position >= gpus.size() || std::count(positions.begin(), positions.end(), position) > 0) break;
    positions.push_back(position);
  }
  return positions;
}

const char* hip_list() {
  for (const char* name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    if (const char* list = std::getenv(name)) return list;
  }
  return nullptr;
}

std::vector<Gpu> usable_gpus() {
  std::vector<Gpu> gpus = drivers_gpus();
  std::erase_if(gpus, [](const Gpu& gpu) { return !can_open(gpu.device_file) || !can_open(system_path("/dev/kfd")); });
  return gpus;
}

}  // namespace

std::vector<Card> find_cards() {
  const std::vector<Gpu> usable = usable_gpus();
  std::vector<Gpu> runtimes;
  for (const size_t i : visible_positions(usable, std::getenv("ROCR_VISIBLE_DEVICES"))) runtimes.push_back(usable[i]);
  std::vector<Card> cards;
  for (const size_t i : visible_positions(runtimes, hip_list())) cards.push_back({runtimes[i].name, std::to_string(i)});
  return cards;
}

std::string why_cards_are_unusable() {
  const std::vector<Gpu> gpus = drivers_gpus();
  if (gpus.empty() || !find_cards().empty()) return "";
  if (!usable_gpus().empty()) return "a *_VISIBLE_DEVICES variable hides the " + gpus.front().name;
  return fmt::format("the {} cannot be opened; it takes access to /dev/kfd and /dev/dri, which the render group has",
                     gpus.front().name);
}

Card card_at(int index) {
  const std::vector<Card> cards = find_cards();
  if (index < std::ssize(cards)) return cards[static_cast<size_t>(index)];
  if (!cards.empty())
    throw Error("there is no hip:{}; this machine has {}", index, counted(std::ssize(cards), "AMD GPU"));
  if (const std::string why = why_cards_are_unusable(); !why.empty()) throw Error("there is no hip:{}: {}", index, why);
  const auto listed = split(hip_list() != nullptr ? hip_list() : "", ',');
  if (hip_list() != nullptr && index >= std::ssize(listed)) {
    throw Error("there is no hip:{} among the visible devices {}", index, in_quotes(hip_list()));
  }
  return {"unidentified AMD GPU",
          hip_list() != nullptr ? std::string(listed[static_cast<size_t>(index)]) : std::to_string(index)};
}

std::string driver_version() { return small_file_text(system_path("/sys/module/amdgpu/version")); }

void confine_to(const Card& card, process::Launch& launch) {
  launch.environment.emplace_back("HIP_VISIBLE_DEVICES", card.selector);
  launch.environment.emplace_back("CUDA_VISIBLE_DEVICES", std::nullopt);
}

}  // namespace convrig::runners::amd
