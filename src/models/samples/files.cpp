#include "models/samples/files.h"

#include <zlib.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "support/error.h"

namespace convrig::models {

std::string read_file(const fs::path& path) {
  const auto close = [](std::FILE* opened) { std::fclose(opened); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  std::string content;
  char chunk[64 << 10];
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    content.append(chunk, std::fread(chunk, 1, sizeof chunk, file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) throw Refusal("cannot read {}: {}", path.string(), std::strerror(errno));
  return content;
}

std::string read_text_file(const fs::path& path) {
  std::string text = read_file(path);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Refusal("{} is UTF-16; save it as UTF-8", path.string());
  }
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

void Checksum::add(std::string_view bytes) {
  if (bytes.empty()) return;  // zlib takes a null pointer as a request to start afresh.
  crc_ = static_cast<uint32_t>(::crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
  size_ += bytes.size();
}

std::string Checksum::text() const { return fmt::format("crc32:{:08x}:{}", crc_, size_); }

Checksum checksum_of(std::string_view bytes) {
  Checksum checksum;
  checksum.add(bytes);
  return checksum;
}

}  // namespace convrig::models
