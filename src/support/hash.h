#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace convrig {

/// XXH3, which unlike std::hash is the same in every build, and so may be stored.
uint64_t hash_of(std::string_view bytes);
/// Of the file's content, in hexadecimal. Throws an Error.
std::string file_hash(const std::string& path);

}  // namespace convrig
