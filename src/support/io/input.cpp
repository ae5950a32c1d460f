#include "support/io/input.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/error.h"
#include "support/io/decoration.h"
#include "support/io/line_noise.h"
#include "support/text.h"

namespace convrig {
namespace {

// Small enough to stay in a core's cache between the read and the parse.
constexpr size_t kReadSize = size_t{128} << 10;

class CleanLines final : public ByteStream {
 public:
  explicit CleanLines(Input noisy) : noisy_(std::move(noisy)) {}

  size_t read(char* data, size_t capacity) override {
    if (position_ == line_.size()) {
      const auto line = noisy_.next_line();
      if (!line && !noisy_.failure().empty()) throw Error("{}", noisy_.failure());
      if (!line) return 0;
      line_.assign(*line) += '\n';
      position_ = 0;
    }
    const size_t size = line_.copy(data, capacity, position_);
    position_ += size;
    return size;
  }

 private:
  Input noisy_;
  std::string line_;
  size_t position_ = 0;
};

}  // namespace

Input::Input(std::string name, std::unique_ptr<ByteStream> stream) : name_(std::move(name)) {
  try {
    stream_ = decoded(unpacked(std::move(stream)));
  } catch (const Error& error) {
    throw Error("{}: {}", name_, error.what());
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (peek(kByteOrderMark.size()) == kByteOrderMark) begin_ += kByteOrderMark.size();
  if (end_ == 0 && !failure_.empty()) throw Error("{}: {}", name_, failure_);
}

std::string Input::place(int64_t line) const { return fmt::format("{}:{}", name_, line); }

void Input::drop_noise() {
  constexpr size_t kStartBytes = 4096;
  const std::string_view start = peek(kStartBytes);
  // A prompt above a document is no reason to: cleaning holds each line to the limit.
  const auto opens_behind_margin = [&](std::string_view line) {
    const std::string_view rest = without_margin(without_noise(line, scratch_));
    return rest.size() < line.size() && (trim(rest).starts_with('{') || trim(rest).starts_with('['));
  };
  if (without_noise(start, scratch_).size() == start.size() &&
      std::ranges::none_of(split(start, '\n'), opens_behind_margin)) {
    return;
  }
  Input clean(name_, open_text(""));
  clean.stream_ = std::make_unique<CleanLines>(std::move(*this));
  *this = std::move(clean);
}

void Input::give_up(std::string cause) {
  if (failure_.empty()) failure_ = std::move(cause);
  stream_.reset();
  begin_ = end_;
  is_put_back_ = false;
}

void Input::give_up_on_long_line(int64_t line) {
  give_up(fmt::format("line {} is longer than the limit of {} MiB", line, kMaxLineBytes >> 20));
}

bool Input::read_more() {
  if (!stream_) return false;
  if (begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  // The start of a line that is left over is no reason for a second, larger buffer.
  if (buffer_.size() < end_ + kReadSize / 2) buffer_.resize(end_ + kReadSize);
  size_t size = 0;
  try {
    size = stream_->read(buffer_.data() + end_, std::min(kReadSize, buffer_.size() - end_));
  } catch (const Error& error) {
    failure_ = error.what();
  }
  if (size == 0) stream_.reset();
  end_ += size;
  return size > 0;
}

size_t Input::find_line_end(size_t from) const {
  // Two searches for one byte are far quicker than one for either. The window bounds the first where lines end in CR.
  constexpr size_t kWindow = 1024;
  for (; from < buffered().size(); from += kWindow) {
    const std::string_view window = buffered().substr(from, kWindow);
    const size_t feed = window.find('\n');
    const size_t end = std::min(feed, window.substr(0, feed).find('\r'));
    if (end != std::string_view::npos) return from + end;
  }
  return std::string_view::npos;
}

size_t Input::line_end_size(size_t at) {
  if (buffered()[at] == '\n') return 1;
  if (peek(at + 2).substr(at) == "\r\n") return 2;
  return peek(at + 3).substr(at) == "\r\r\n" ? 3 : 1;  // A terminal has turned the LF of a CRLF into another.
}

std::optional<std::string_view> Input::next_line() {
  if (std::exchange(is_put_back_, false)) return line_;
  size_t length = find_line_end(0);
  while (length == std::string_view::npos) {
    const size_t searched = buffered().size();
    if (searched > kMaxLineBytes) give_up_on_long_line(line_number_ + 1);
    if (!read_more()) break;
    length = find_line_end(searched);
  }
  // A failed stream's last line is only the start of one, and could be misread.
  if (length == std::string_view::npos && !failure_.empty()) begin_ = end_;
  if (buffered().empty()) return std::nullopt;

  unfinished_ = length == std::string_view::npos;
  const size_t ending = unfinished_ ? 0 : line_end_size(length);
  const std::string_view line = buffered().substr(0, length);
  begin_ += line.size() + ending;
  ++line_number_;
  whole_line_ = without_noise(line, scratch_);
  line_ = without_margin(whole_line_);
  is_fence_ = !line_.empty() && !is_letter(line_[0]) && is_code_fence(line_);
  if (is_fence_) {
    ++fences_;
    line_.remove_prefix(line_.size());
  }
  return line_;
}

std::string_view Input::next_chunk() {
  if (buffered().empty()) read_more();
  const std::string_view chunk = buffered();
  begin_ = end_;
  return chunk;
}

}  // namespace convrig
