#include "support/host.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "support/text.h"

namespace convrig {
namespace {

// What follows the key and its separator, in a file of "key: value" or "key value" lines.
std::string keyed_value(const std::filesystem::path& path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    const size_t value = line.find_first_not_of(" \t:", key.size());
    if (value > key.size() && value != std::string::npos) return line.substr(value);
  }
  return "";
}

std::optional<int64_t> integer_at(std::string_view text, size_t word) {
  const auto words = split_words(text);
  return word < words.size() ? to_integer(words[word]) : std::nullopt;
}

// Our control group and those above it, any of which may set a limit.
std::vector<std::filesystem::path> control_groups() {
  std::vector<std::filesystem::path> groups{"/sys/fs/cgroup"};
  for (const auto& part : std::filesystem::path(keyed_value("/proc/self/cgroup", "0")).relative_path()) {
    groups.push_back(groups.back() / part);
  }
  return groups;
}

}  // namespace

std::string small_file_text(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::string text;
  std::getline(file, text, '\0');
  return std::string(trim(text));
}

int host_threads() {
  cpu_set_t allowed;
  int64_t threads =
      ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : ::sysconf(_SC_NPROCESSORS_ONLN);
  for (const auto& group : control_groups()) {
    const std::string limit = small_file_text(group / "cpu.max");
    const auto quota = integer_at(limit, 0);
    const auto period = integer_at(limit, 1);
    if (quota && period > 0) threads = std::min(threads, *quota / *period);
  }
  return static_cast<int>(std::max<int64_t>(threads, 1));
}

int64_t host_free_bytes() {
  const int64_t unused = ::sysconf(_SC_AVPHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  int64_t bytes = integer_at(keyed_value("/proc/meminfo", "MemAvailable"), 0).value_or(unused >> 10) << 10;
  for (const auto& group : control_groups()) {
    // Only anonymous memory counts as used, since the kernel gives up cached files when it must.
    if (const auto limit = to_integer(small_file_text(group / "memory.max"))) {
      bytes = std::min(bytes, *limit - integer_at(keyed_value(group / "memory.stat", "anon"), 0).value_or(0));
    }
  }
  return std::max<int64_t>(bytes, 0);
}

std::string host_cpu_name() {
  const std::string name = keyed_value("/proc/cpuinfo", "model name");
  return name.empty() ? "CPU" : join(split_words(name), " ");
}

bool host_cpu_has(std::string_view flag) {
  static const std::string kFlags =
      keyed_value("/proc/cpuinfo", "flags") + ' ' + keyed_value("/proc/cpuinfo", "Features");
  const auto flags = split_words(kFlags);
  return std::find(flags.begin(), flags.end(), flag) != flags.end();
}

std::filesystem::path cache_folder() {
  const auto variable = [](const char* name) {
    return std::string(std::getenv(name) != nullptr ? std::getenv(name) : "");
  };
  if (!variable("XDG_CACHE_HOME").empty()) return variable("XDG_CACHE_HOME") + "/convrig";
  return variable("HOME") + "/.cache/convrig";
}

}  // namespace convrig
