#pragma once

#include <string>
#include <string_view>

namespace convrig {

/// Writes the text to the file, or to stdout for "" and "-". A regular file is replaced only once the new one is
/// complete, and a store never is. Throws an Error.
void write_output(const std::string& path, std::string_view text);
/// Throws an Error if `path` evidently cannot be written: better now than after a long job. One that ends in a slash
/// is a folder, to be made with its parents.
void require_writable(const std::string& path);
bool is_stdout(const std::string& path);
/// Whether this is a regular file that begins as an SQLite database does, ours or not.
bool is_sqlite_file(const std::string& path);

}  // namespace convrig
