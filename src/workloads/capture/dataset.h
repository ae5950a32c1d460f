#pragma once

#include "core/workload.h"

// The files from which Composable Kernel's tests take their shapes.
namespace convrig::capture {

/// Whether -o names a folder for CK's two dataset files.
bool names_folder(const std::string& path);
/// The files that CK's generate_test_dataset.sh would leave in the folder, which is made if need be, each with its
/// share of the workload. A rank without problems has no file.
std::vector<std::pair<std::string, Workload>> dataset_files(const Workload& workload, const std::string& folder);
/// Names each problem as that script does, after the model that it came from: "alexnet_2D_fwd".
Workload with_test_names(const Workload& workload);

}  // namespace convrig::capture
