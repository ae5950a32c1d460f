#pragma once

#include <initializer_list>
#include <string>

#include "core/setup.h"

// What goes into a Setup's details, so that a rebuild or a changed variable is measured anew.
namespace convrig::runners {

/// Of the file's content, in hexadecimal. Throws an Error.
std::string file_hash(const std::string& path);
/// Adds each environment variable whose name starts with one of these.
void add_variables(Setup& setup, std::initializer_list<std::string_view> prefixes);

}  // namespace convrig::runners
