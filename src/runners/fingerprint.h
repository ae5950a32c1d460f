#pragma once

#include <string>

#include "core/setup.h"

// What goes into a Setup's details, so that a rebuild is measured anew.
namespace convrig::runners {

/// Of the file's content, in hexadecimal. Throws an Error.
std::string file_hash(const std::string& path);

}  // namespace convrig::runners
