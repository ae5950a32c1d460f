#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/io/byte_stream.h"

namespace convrig::formats {

/// One source's content, unpacked and without a byte order mark, in constant memory. A view that it returns lasts until
/// the next call. A stream that fails midway just ends, and failure() says why, so that what came before is kept.
class Input {
 public:
  static constexpr size_t kMaxLineBytes = size_t{16} << 20;

  /// Throws an Error if not even the start can be read.
  Input(std::string name, std::unique_ptr<ByteStream> stream);

  const std::string& name() const { return name_; }
  /// "name:line" of the line that next_line gave last.
  std::string place() const;
  int64_t line_number() const { return line_number_; }
  const std::string& failure() const { return failure_; }

  /// The next `size` bytes, or all that is left if that is less, without consuming them.
  std::string_view peek(size_t size);
  /// The next line, without its LF or CRLF.
  std::optional<std::string_view> next_line();
  /// For content that has no lines: some more bytes, or none at the end.
  std::string_view next_chunk();

 private:
  std::string_view buffered() const { return {buffer_.data() + begin_, end_ - begin_}; }
  bool read_more();

  std::string name_;
  std::unique_ptr<ByteStream> stream_;
  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  int64_t line_number_ = 0;
  std::string failure_;
};

}  // namespace convrig::formats
