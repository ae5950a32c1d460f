#pragma once

#include <string>

namespace convrig {

/// Of the file's content, in hexadecimal. Throws an Error.
std::string file_hash(const std::string& path);

}  // namespace convrig
