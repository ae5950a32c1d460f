#pragma once

#include <functional>

#include "harness/sweep/device_runners.h"

namespace convrig::kernel_files {

struct File {
  std::string name;
  std::string source;
  std::string summary;  ///< How the kernel did, or "unchecked".
};
using Save = std::function<void(const File&)>;

/// Makes a .cu file for each problem that has a native kernel. With a GPU it is the kernel that passed and won its
/// race; without one, the first guess, which the file and a warning say.
void make_files(const Workload& workload, sweep::Request request, const Save& save, Messages& messages);

}  // namespace convrig::kernel_files
