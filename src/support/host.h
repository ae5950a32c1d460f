#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

// Facts about the machine that convrig runs on. A container's limits count.
namespace convrig {

int host_threads();
int64_t host_free_bytes();
std::string host_cpu_name();
/// Whether /proc/cpuinfo lists the flag, such as avx512_bf16.
bool host_cpu_has(std::string_view flag);
/// Where convrig keeps what it can make again. It may not exist yet.
std::filesystem::path cache_folder();
/// The trimmed content of a small file, or nothing if it cannot be read.
std::string small_file_text(const std::filesystem::path& path);

}  // namespace convrig
