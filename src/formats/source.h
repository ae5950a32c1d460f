#pragma once

#include <string>

#include "formats/format.h"

namespace convrig::formats {

/// Reads a file, a folder of files, or "-". Throws an Error if it cannot be read or holds no convolution.
void read_path(const std::string& path, Reading& reading);
/// Reads commands given as text, such as a quoted command line. Throws as read_path does.
void read_text(const std::string& name, std::string text, Reading& reading);

}  // namespace convrig::formats
