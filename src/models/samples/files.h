#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace convrig::models {

namespace fs = std::filesystem;

/// Throws a Refusal that names the file.
std::string read_file(const fs::path& path);
/// As read_file, without a byte order mark.
std::string read_text_file(const fs::path& path);
bool is_file(const fs::path& path);
bool is_folder(const fs::path& path);

/// A CRC-32 and a length. It shows accidents, such as an edit or a cut, and is no defence against forgery.
class Checksum {
 public:
  void add(std::string_view bytes);
  uint32_t crc() const { return crc_; }
  std::string text() const;

 private:
  uint32_t crc_ = 0;
  uint64_t size_ = 0;
};

Checksum checksum_of(std::string_view bytes);

}  // namespace convrig::models
