#pragma once

#include "workloads/formats/format.h"

namespace convrig::cli {

/// Where MIOPEN_ENABLE_LOGGING_CMD is on, writes the commands to stderr as MIOpen would, unless the output (`format` at
/// `path`) has put them there already.
void log_like_miopen(const Workload& workload, const formats::Format& format, const std::string& path);

}  // namespace convrig::cli
