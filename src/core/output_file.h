#pragma once

#include <string>
#include <string_view>

namespace convrig {

/// Writes the text to the file, or to stdout for "" and "-". A regular file is replaced only once the new one is
/// complete. Throws an Error.
void write_output(const std::string& path, std::string_view text);

}  // namespace convrig
