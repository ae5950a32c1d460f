#pragma once

#include "formats/format.h"

namespace convrig::capture {

/// Whether `path` can be rewritten as a capture goes on: it is, or will be, a regular file.
bool can_rewrite(const std::string& path);

/// Where MIOPEN_ENABLE_LOGGING_CMD is on, writes the commands to stderr as MIOpen would, unless the output (`format` at
/// `path`) has put them there already.
void log_like_miopen(const Workload& workload, const formats::Format& format, const std::string& path);

/// Whether -o names a folder for CK's two dataset files.
bool names_folder(const std::string& path);
/// The files that CK's generate_test_dataset.sh would leave in the folder, which is made if need be, each with its
/// share of the workload. A rank without problems has no file.
std::vector<std::pair<std::string, Workload>> dataset_files(const Workload& workload, const std::string& folder);
/// Names each problem as that script does, after the model that it came from: "alexnet_2D_fwd".
Workload with_test_names(const Workload& workload);

}  // namespace convrig::capture
