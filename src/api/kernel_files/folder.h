#pragma once

#include <filesystem>

#include "harness/sweep/device_runners.h"

namespace convrig::kernel_files {

/// Writes a .cu file into the folder for each problem that has a native kernel, and prints a line for each. With a GPU
/// it is the kernel that passed and won its race; without one, the first guess, which the file and a warning say.
void write_folder(const Workload& workload, sweep::Request request, const std::filesystem::path& path,
                  Messages& messages);

}  // namespace convrig::kernel_files
