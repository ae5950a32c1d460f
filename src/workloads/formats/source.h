#pragma once

#include <string>
#include <vector>

#include "workloads/formats/format.h"

namespace convrig::formats {

/// Reads a file, a folder of files, or "-". Throws an Error if it cannot be read or holds no convolution.
void read_path(const std::string& path, ReadContext& reading);
/// Whether a source that is no file is a command line or a descriptor, and not a mistyped path.
bool looks_like_command(std::string_view text);
/// Reads commands given as text, such as a quoted command line. Throws as read_path does.
void read_text(const std::string& name, std::string text, ReadContext& reading);
/// Reads a source that is already open, and may have been peeked at. Throws as read_path does.
void read_input(Input input, ReadContext& reading);
/// Reads each sheet of a workbook as a source of its own, whose lines are its rows.
void read_sheets(Input& input, ReadContext& reading);

/// The files in a folder and below it, in order of name, without hidden ones. Throws an Error.
std::vector<std::string> files_under(const std::string& folder);

}  // namespace convrig::formats
