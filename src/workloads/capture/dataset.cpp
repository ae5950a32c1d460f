#include "workloads/capture/dataset.h"

#include <filesystem>

#include "support/output_file.h"

namespace convrig::capture {

bool names_folder(const std::string& path) {
  std::error_code ignored;
  return path.ends_with('/') || (!is_stdout(path) && std::filesystem::is_directory(path, ignored));
}

std::vector<std::pair<std::string, Workload>> dataset_files(const Workload& workload, const std::string& folder) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) throw Error("cannot make the folder {}: {}", folder, failure.message());
  std::vector<std::pair<std::string, Workload>> files;
  for (const int rank : {2, 3}) {
    Workload share;
    for (const Entry& entry : workload) {
      if (std::max(entry.problem.rank(), 2) == rank) share.add(entry);
    }
    const std::string name = fmt::format("conv_test_set_{}d_dataset.csv", rank);
    if (!share.empty()) files.emplace_back(std::filesystem::path(folder) / name, std::move(share));
  }
  return files;
}

Workload with_test_names(const Workload& workload) {
  Workload named;
  for (Entry entry : workload) {
    if (!entry.origin.empty()) entry.name = fmt::format("{}_{}D_fwd", entry.origin, entry.problem.rank());
    named.add(std::move(entry));
  }
  return named;
}

}  // namespace convrig::capture
