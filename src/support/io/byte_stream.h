#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace convrig {

/// Bytes, from start to end.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  /// Gives at least one byte, or 0 at the end. Throws an Error, which need not name the file.
  virtual size_t read(char* data, size_t capacity) = 0;
};

/// "-" is stdin. Throws an Error.
std::unique_ptr<ByteStream> open_file(const std::string& path);
std::unique_ptr<ByteStream> open_text(std::string text);
/// The text must outlive the stream.
std::unique_ptr<ByteStream> open_view(std::string_view text);
/// The stream's content, unpacked if it is gzip or zstd.
std::unique_ptr<ByteStream> unpacked(std::unique_ptr<ByteStream> stream);
/// The stream's content, as UTF-8 if a byte order mark says that it is UTF-16 or UTF-32. Each read needs room for four
/// bytes.
std::unique_ptr<ByteStream> decoded(std::unique_ptr<ByteStream> stream);

}  // namespace convrig
