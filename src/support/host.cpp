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

// Our control groups and those above them, any of which may set a limit. A host can have both versions at once:
// version 2 has one tree, and version 1 has one for each controller. A container sees its own group as a tree's root.
std::vector<std::filesystem::path> control_groups(std::string_view controller) {
  const std::filesystem::path mounts = system_path("/sys/fs/cgroup");
  std::vector<std::filesystem::path> groups{mounts};
  const auto add_tree = [&](const std::filesystem::path& root, const std::filesystem::path& ours) {
    groups.push_back(root);
    for (const auto& part : ours.relative_path()) groups.push_back(groups.back() / part);
  };
  std::ifstream file(system_path("/proc/self/cgroup"));
  for (std::string line; std::getline(file, line);) {
    const auto fields = split(line, ':');  // NUMBER:CONTROLLERS:PATH
    if (fields.size() < 3) continue;
    const std::string ours = line.substr(fields[0].size() + fields[1].size() + 2);
    const auto controllers = split(fields[1], ',');
    if (fields[1].empty()) {
      add_tree(mounts, ours);
      add_tree(mounts / "unified", ours);
    } else if (std::count(controllers.begin(), controllers.end(), controller) > 0) {
      add_tree(mounts / controller, ours);
      add_tree(mounts / fields[1], ours);
    }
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

std::filesystem::path system_path(const std::string& path) {
  const char* root = std::getenv("CONVRIG_SYSTEM_ROOT");
  return (root != nullptr ? root : "") + path;
}

int host_cores() {
  cpu_set_t allowed;
  const bool is_known = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  return is_known ? CPU_COUNT(&allowed) : static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
}

int host_threads() {
  int64_t threads = host_cores();
  for (const auto& group : control_groups("cpu")) {
    // No limit is "max" in version 2, and -1 in version 1.
    for (const std::string& limit :
         {small_file_text(group / "cpu.max"),
          small_file_text(group / "cpu.cfs_quota_us") + ' ' + small_file_text(group / "cpu.cfs_period_us")}) {
      const int64_t quota = integer_at(limit, 0).value_or(0);
      const int64_t period = integer_at(limit, 1).value_or(0);
      if (quota > 0 && period > 0) threads = std::min(threads, quota / period);
    }
  }
  return static_cast<int>(std::max<int64_t>(threads, 1));
}

int64_t host_free_bytes() {
  const int64_t unused = ::sysconf(_SC_AVPHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  int64_t bytes = integer_at(keyed_value("/proc/meminfo", "MemAvailable"), 0).value_or(unused >> 10) << 10;
  for (const auto& group : control_groups("memory")) {
    // Only anonymous memory counts as used, since the kernel gives up cached files when it must.
    for (const auto& [file, used] : {std::pair{"memory.max", "anon"}, {"memory.limit_in_bytes", "total_rss"}}) {
      if (const auto limit = to_integer(small_file_text(group / file))) {
        bytes = std::min(bytes, *limit - integer_at(keyed_value(group / "memory.stat", used), 0).value_or(0));
      }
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
