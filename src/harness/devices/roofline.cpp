#include "harness/devices/roofline.h"

#include <algorithm>
#include <chrono>

#include "core/operands.h"
#include "harness/devices/device.h"
#include "support/hash.h"
#include "support/host.h"
#include "support/output_file.h"

namespace convrig::devices {
namespace {

// Raise it when the method of measuring changes.
constexpr int kRooflineVersion = 3;

// Other work on the machine lowers what is measured, so it is measured again this often and the highest is kept.
constexpr std::chrono::hours kTrustedFor{1};

std::string identity_of(const Device& device) {
  std::string identity = fmt::format("{} {}", kRooflineVersion, device.name());
  for (const auto& [key, value] : device.details()) identity += fmt::format(", {} {}", key, value);
  return identity;
}

Record record_of(const Roofline& roofline, const std::string& identity) {
  Record record;
  record.add_text("device", identity);
  for (size_t i = 0; i < roofline.tflops.size(); ++i) {
    record.add(fmt::format("{}_tflops", kNames<Dtype>[i]), roofline.tflops[i]);
  }
  for (size_t i = 0; i < roofline.caches.size(); ++i) {
    record.add(fmt::format("cache{}_bytes", i), roofline.caches[i].bytes);
    record.add(fmt::format("cache{}_gbps", i), roofline.caches[i].gbps);
  }
  record.add("memory_gbps", roofline.memory_gbps);
  record.add("launch_us", roofline.launch_us);
  return record;
}

std::optional<Roofline> stored_roofline(const std::filesystem::path& path, const std::string& identity) {
  try {
    const Record record = record_from_json(small_file_text(path));
    Roofline roofline{.memory_gbps = record.real("memory_gbps").value_or(0),
                      .launch_us = record.real("launch_us").value_or(0)};
    for (size_t i = 0; i < roofline.tflops.size(); ++i) {
      roofline.tflops[i] = record.real(fmt::format("{}_tflops", kNames<Dtype>[i])).value_or(0);
    }
    while (const auto gbps = record.real(fmt::format("cache{}_gbps", roofline.caches.size()))) {
      if (*gbps <= 0) return std::nullopt;
      roofline.caches.push_back(
          {record.integer(fmt::format("cache{}_bytes", roofline.caches.size())).value_or(0), *gbps});
    }
    return record.text("device") == identity && roofline.memory_gbps > 0 ? std::optional(roofline) : std::nullopt;
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

bool is_recent(const std::filesystem::path& path) {
  std::error_code ignored;
  const auto written = std::filesystem::last_write_time(path, ignored);
  return written > std::filesystem::file_time_type::clock::now() - kTrustedFor;
}

void raise_to(const Roofline& earlier, Roofline& roofline) {
  for (size_t i = 0; i < roofline.tflops.size(); ++i) {
    roofline.tflops[i] = std::max(roofline.tflops[i], earlier.tflops[i]);
  }
  for (Roofline::Level& level : roofline.caches) {
    for (const Roofline::Level& same : earlier.caches) {
      if (same.bytes == level.bytes) level.gbps = std::max(level.gbps, same.gbps);
    }
  }
  roofline.memory_gbps = std::max(roofline.memory_gbps, earlier.memory_gbps);
  if (earlier.launch_us > 0) roofline.launch_us = std::min(roofline.launch_us, earlier.launch_us);
}

// The share of an axis's products that have an input, not padding, as a factor.
double share_of_real_products(const Axis& axis, int64_t outputs) {
  double products = 0;
  for (int64_t tap = 0; tap < axis.filter; ++tap) {
    const int64_t shift = tap * axis.dilation - axis.pad_begin;
    const int64_t first = shift >= 0 ? 0 : (-shift + axis.stride - 1) / axis.stride;
    const int64_t end = shift >= axis.input ? 0 : std::min(outputs, (axis.input - 1 - shift) / axis.stride + 1);
    products += static_cast<double>(std::max<int64_t>(end - first, 0));
  }
  return products / static_cast<double>(outputs) / static_cast<double>(axis.filter);
}

}  // namespace

Roofline roofline_of(Device& device) {
  const std::string identity = identity_of(device);
  const auto path = cache_folder() / fmt::format("ceilings-{:016x}.json", hash_of(identity));
  const std::optional<Roofline> stored = stored_roofline(path, identity);
  if (stored && is_recent(path)) return *stored;
  Roofline roofline = device.measure_roofline();
  if (stored) raise_to(*stored, roofline);
  try {
    std::filesystem::create_directories(path.parent_path());
    write_output(path, to_json(record_of(roofline, identity)) + '\n');
  } catch (const std::runtime_error&) {
    return roofline;  // Without a writable cache, it is measured in every run.
  }
  return roofline;
}

double floor_us(const Problem& problem, const Roofline& roofline, bool cold) {
  double operations = flops(problem);
  double share_read = 1;
  for (const Axis& axis : problem.axes) {
    const int64_t outputs = problem.output(axis);
    operations *= share_of_real_products(axis, outputs);
    share_read *= std::min(
        1.0, static_cast<double>(outputs) * static_cast<double>(axis.filter) / static_cast<double>(axis.input));
  }
  double moved = bytes(problem);
  if (problem.dir != Direction::bwd_data) {
    moved -= (1 - share_read) * static_cast<double>(operands_of(problem)[kX].bytes());
  }

  const auto holder = std::find_if(roofline.caches.begin(), roofline.caches.end(), [&](const Roofline::Level& level) {
    return moved <= static_cast<double>(level.bytes);
  });
  const double gbps = cold || holder == roofline.caches.end() ? roofline.memory_gbps : holder->gbps;
  const double peak = roofline.tflops[static_cast<size_t>(problem.dtype)];
  return std::max({peak > 0 ? operations / peak / 1e6 : 0, moved / gbps / 1e3, roofline.launch_us});
}

}  // namespace convrig::devices
