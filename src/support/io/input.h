#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/io/byte_stream.h"

namespace convrig {

/// One source's content, unpacked, as UTF-8 and without a byte order mark, in constant memory. A view that it returns
/// lasts until the next call. A stream that fails midway just ends, and failure() says why, so that what came before is
/// kept.
class Input {
 public:
  static constexpr size_t kMaxLineBytes = size_t{16} << 20;

  /// Throws an Error if not even the start can be read.
  Input(std::string name, std::unique_ptr<ByteStream> stream);

  const std::string& name() const { return name_; }
  /// "name:line" of the line that next_line gave last.
  std::string place() const { return place(line_number()); }
  std::string place(int64_t line) const;
  /// Whether that line ends the source without a line end, as in a file that was cut off.
  bool line_is_unfinished() const { return unfinished_ && !is_put_back_; }
  int64_t line_number() const { return line_number_ - (is_put_back_ ? 1 : 0); }
  const std::string& failure() const { return failure_; }

  /// The next `size` bytes, or all that is left if that is less, without consuming them.
  std::string_view peek(size_t size) { return peek_at_least(size).substr(0, size); }
  /// As peek, but with whatever more is at hand.
  std::string_view peek_at_least(size_t size) {
    while (buffered().size() < size && read_more()) {
    }
    return buffered();
  }
  /// Passes over bytes that were peeked at.
  void consume(size_t size) { begin_ += size; }
  /// The next line, without its line end (CR, LF or CRLF), colour codes, CI timestamp and margin (decoration.h). A code
  /// fence is an empty line.
  std::optional<std::string_view> next_line();
  /// That line with its margin, or its code fence.
  std::string_view whole_line() const { return whole_line_; }
  std::string_view margin() const { return whole_line_.substr(0, whole_line_.size() - line_.size()); }
  /// How many code fences have passed, that line included.
  int64_t fences() const { return fences_ - (is_put_back_ && is_fence_ ? 1 : 0); }
  /// Makes next_line give that line again. Nothing else may be read until then.
  void put_back() { is_put_back_ = true; }
  /// For content that has no lines: some more bytes, or none at the end.
  std::string_view next_chunk();

  /// For a reader that takes no lines: if the start has colour codes, timestamps or margins, all that follows is
  /// without them.
  void drop_noise();

  /// Ends the source here, with this failure.
  void give_up(std::string cause);
  void give_up_on_long_line(int64_t line);

 private:
  std::string_view buffered() const { return {buffer_.data() + begin_, end_ - begin_}; }
  bool read_more();
  size_t find_line_end(size_t from) const;
  size_t line_end_size(size_t at);

  std::string name_;
  std::unique_ptr<ByteStream> stream_;
  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  int64_t line_number_ = 0;
  std::string failure_;
  std::string scratch_;
  std::string_view whole_line_;
  std::string_view line_;
  int64_t fences_ = 0;
  bool is_fence_ = false;
  bool unfinished_ = false;
  bool is_put_back_ = false;
};

}  // namespace convrig
