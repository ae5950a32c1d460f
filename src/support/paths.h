#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// Where convrig's own files are. A build tree is laid out like an installation, and either may be moved.
namespace convrig {

/// The folder that holds bin/, lib/ and share/. It is found from the file that holds this code, which is a program in
/// bin/, or a program or shared library in lib/convrig/.
const std::filesystem::path& install_prefix();
/// The convrig program.
std::string program_path();
/// lib/convrig/NAME.so, which may be missing.
std::string module_path(std::string_view name);
/// A file or folder under the prefix. Throws an Error if it is missing.
std::string installed_path(const std::filesystem::path& relative);

}  // namespace convrig
