#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

// Facts about the machine that convrig runs on. A container's limits count.
namespace convrig {

/// The cores on which this process may run.
int host_cores();
/// As many, or fewer under a CPU quota. A quota limits time, and keeps no core for us.
int host_threads();
int64_t host_free_bytes();
std::string host_cpu_name();
/// Whether /proc/cpuinfo lists the flag, such as avx512_bf16.
bool host_cpu_has(std::string_view flag);
/// Where convrig keeps what it can make again. It may not exist yet.
std::filesystem::path cache_folder();
/// A path under /sys, /proc or /dev. Tests lay out another machine's in a folder.
std::filesystem::path system_path(const std::string& path);

/// The trimmed content of a small file, or nothing if it cannot be read.
std::string small_file_text(const std::filesystem::path& path);

}  // namespace convrig
