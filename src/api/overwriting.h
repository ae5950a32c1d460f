#pragma once

#include <string>
#include <vector>

namespace convrig::api {

/// Throws an Error if `output` is one of the sources, or a file in one of their folders.
void refuse_to_overwrite_sources(const std::string& output, const std::vector<std::string>& sources);
/// The same, but of a folder's files only those with result rows count, so that a report may lie beside them.
void refuse_to_overwrite_results(const std::string& output, const std::vector<std::string>& inputs);

}  // namespace convrig::api
