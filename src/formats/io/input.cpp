#include "formats/io/input.h"

#include <cstring>

#include "core/error.h"

namespace convrig::formats {
namespace {

// Small enough to stay in a core's cache between the read and the parse.
constexpr size_t kReadSize = size_t{128} << 10;

}  // namespace

Input::Input(std::string name, std::unique_ptr<ByteStream> stream) : name_(std::move(name)) {
  try {
    stream_ = unpacked(std::move(stream));
  } catch (const Error& error) {
    throw Error("{}: {}", name_, error.what());
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (peek(kByteOrderMark.size()) == kByteOrderMark) begin_ += kByteOrderMark.size();
  if (end_ == 0 && !failure_.empty()) throw Error("{}: {}", name_, failure_);
}

std::string Input::place() const { return fmt::format("{}:{}", name_, line_number_); }

bool Input::read_more() {
  if (!stream_) return false;
  if (begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  if (buffer_.size() < end_ + kReadSize) buffer_.resize(end_ + kReadSize);
  size_t size = 0;
  try {
    size = stream_->read(buffer_.data() + end_, kReadSize);
  } catch (const Error& error) {
    failure_ = error.what();
  }
  if (size == 0) stream_.reset();
  end_ += size;
  return size > 0;
}

std::string_view Input::peek(size_t size) {
  while (buffered().size() < size && read_more()) {
  }
  return buffered().substr(0, size);
}

std::optional<std::string_view> Input::next_line() {
  size_t length = buffered().find('\n');
  while (length == std::string_view::npos) {
    const size_t searched = buffered().size();
    if (searched > kMaxLineBytes) {
      failure_ = fmt::format("line {} is longer than the limit of {} MiB", line_number_ + 1, kMaxLineBytes >> 20);
      stream_.reset();
    }
    if (!read_more()) break;
    length = buffered().find('\n', searched);
  }
  // A failed stream's last line is only the start of one, and could be misread.
  if (length == std::string_view::npos && !failure_.empty()) begin_ = end_;
  if (buffered().empty()) return std::nullopt;

  std::string_view line = buffered().substr(0, length);
  begin_ = std::min(begin_ + line.size() + 1, end_);
  ++line_number_;
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

std::string_view Input::next_chunk() {
  if (buffered().empty()) read_more();
  const std::string_view chunk = buffered();
  begin_ = end_;
  return chunk;
}

}  // namespace convrig::formats
