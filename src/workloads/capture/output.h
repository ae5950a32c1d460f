#pragma once

#include "workloads/formats/format.h"

namespace convrig::capture {

/// Whether `path` can be rewritten as a capture goes on: it is, or will be, a regular file.
bool can_rewrite(const std::string& path);

/// Where MIOPEN_ENABLE_LOGGING_CMD is on, writes the commands to stderr as MIOpen would, unless the output (`format` at
/// `path`) has put them there already.
void log_like_miopen(const Workload& workload, const formats::Format& format, const std::string& path);

}  // namespace convrig::capture
