#include "support/io/byte_stream.h"

#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <cerrno>
#include <cstring>
#include <utility>
#include <vector>

#include "support/error.h"

namespace convrig {
namespace {

constexpr size_t kPackedChunk = size_t{128} << 10;

class FileStream final : public ByteStream {
 public:
  explicit FileStream(int descriptor) : descriptor_(descriptor) {}
  FileStream(const FileStream&) = delete;
  ~FileStream() override { ::close(descriptor_); }

  size_t read(char* data, size_t capacity) override {
    for (;;) {
      const ssize_t size = ::read(descriptor_, data, capacity);
      if (size >= 0) return static_cast<size_t>(size);
      if (errno != EINTR) throw Error("{}", std::strerror(errno));
    }
  }

 private:
  int descriptor_;
};

// Some text, and then another stream if there is one.
class TextStream final : public ByteStream {
 public:
  TextStream(std::string text, std::unique_ptr<ByteStream> rest) : text_(std::move(text)), rest_(std::move(rest)) {}

  size_t read(char* data, size_t capacity) override {
    if (position_ == text_.size()) return rest_ ? rest_->read(data, capacity) : 0;
    const size_t size = text_.copy(data, capacity, position_);
    position_ += size;
    return size;
  }

 private:
  std::string text_;
  size_t position_ = 0;
  std::unique_ptr<ByteStream> rest_;
};

class ViewStream final : public ByteStream {
 public:
  explicit ViewStream(std::string_view text) : text_(text) {}

  size_t read(char* data, size_t capacity) override {
    const size_t size = text_.copy(data, capacity);
    text_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view text_;
};

class GzipStream final : public ByteStream {
 public:
  explicit GzipStream(std::unique_ptr<ByteStream> packed) : packed_(std::move(packed)) {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&state_, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  GzipStream(const GzipStream&) = delete;
  ~GzipStream() override { inflateEnd(&state_); }

  size_t read(char* data, size_t capacity) override {
    state_.next_out = reinterpret_cast<Bytef*>(data);
    const uInt room = state_.avail_out = static_cast<uInt>(std::min(capacity, size_t{1} << 30));
    while (state_.avail_out == room) {
      if (state_.avail_in == 0) {
        state_.next_in = reinterpret_cast<Bytef*>(chunk_.data());
        state_.avail_in = static_cast<uInt>(packed_->read(chunk_.data(), chunk_.size()));
        if (state_.avail_in == 0 && between_members_) return 0;
      }
      const int status = inflate(&state_, Z_NO_FLUSH);
      if (status == Z_BUF_ERROR) throw Error("the gzip data is cut off");
      if (status != Z_OK && status != Z_STREAM_END) throw Error("the gzip data is damaged");
      between_members_ = status == Z_STREAM_END;
      if (between_members_) inflateReset(&state_);
    }
    return room - state_.avail_out;
  }

 private:
  std::unique_ptr<ByteStream> packed_;
  std::vector<char> chunk_ = std::vector<char>(kPackedChunk);
  z_stream state_{};
  bool between_members_ = false;
};

class ZstdStream final : public ByteStream {
 public:
  explicit ZstdStream(std::unique_ptr<ByteStream> packed) : packed_(std::move(packed)) {}

  size_t read(char* data, size_t capacity) override {
    ZSTD_outBuffer out{data, capacity, 0};
    while (out.pos == 0) {
      if (in_.pos == in_.size) in_ = {chunk_.data(), packed_->read(chunk_.data(), chunk_.size()), 0};
      if (in_.size == 0 && between_frames_) return 0;
      const size_t status = ZSTD_decompressStream(state_.get(), &out, &in_);
      if (ZSTD_isError(status) != 0) throw Error("the zstd data is damaged: {}", ZSTD_getErrorName(status));
      between_frames_ = status == 0;
      if (in_.size == 0 && out.pos == 0 && !between_frames_) throw Error("the zstd data is cut off");
    }
    return out.pos;
  }

 private:
  std::unique_ptr<ByteStream> packed_;
  std::vector<char> chunk_ = std::vector<char>(kPackedChunk);
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  ZSTD_inBuffer in_{};
  bool between_frames_ = false;
};

class IconvStream final : public ByteStream {
 public:
  IconvStream(std::unique_ptr<ByteStream> encoded, const char* encoding)
      : encoded_(std::move(encoded)), encoding_(encoding), state_(::iconv_open("UTF-8", encoding)) {
    if (reinterpret_cast<intptr_t>(state_) == -1) throw Error("iconv cannot read {} here; save it as UTF-8", encoding);
  }
  IconvStream(const IconvStream&) = delete;
  ~IconvStream() override { ::iconv_close(state_); }

  size_t read(char* data, size_t capacity) override {
    for (;;) {
      char* in = pending_.data();
      size_t left = pending_.size();
      size_t room = capacity;
      const bool is_invalid = ::iconv(state_, &in, &left, &data, &room) == static_cast<size_t>(-1) && errno == EILSEQ;
      pending_.erase(0, pending_.size() - left);
      if (room < capacity) return capacity - room;
      if (is_invalid) throw Error("the {} text is damaged", encoding_);
      pending_.resize(left + kPackedChunk);
      pending_.resize(left + encoded_->read(pending_.data() + left, kPackedChunk));
      if (pending_.empty()) return 0;
      if (pending_.size() == left) throw Error("the {} text is cut off", encoding_);
    }
  }

 private:
  std::unique_ptr<ByteStream> encoded_;
  const char* encoding_;
  iconv_t state_;
  std::string pending_;
};

// The first four bytes, which stay in the stream.
std::string magic_of(std::unique_ptr<ByteStream>& stream) {
  std::string magic;
  for (char byte = 0; magic.size() < 4 && stream->read(&byte, 1) > 0;) magic += byte;
  stream = std::make_unique<TextStream>(magic, std::move(stream));
  return magic;
}

}  // namespace

std::unique_ptr<ByteStream> open_file(const std::string& path) {
  const int descriptor = path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw Error("{}: {}", path, std::strerror(errno));
  return std::make_unique<FileStream>(descriptor);
}

std::unique_ptr<ByteStream> open_text(std::string text) {
  return std::make_unique<TextStream>(std::move(text), nullptr);
}

std::unique_ptr<ByteStream> open_view(std::string_view text) { return std::make_unique<ViewStream>(text); }

std::unique_ptr<ByteStream> unpacked(std::unique_ptr<ByteStream> stream) {
  const std::string magic = magic_of(stream);
  if (magic.starts_with("\x1F\x8B")) return std::make_unique<GzipStream>(std::move(stream));
  if (magic == "\x28\xB5\x2F\xFD") return std::make_unique<ZstdStream>(std::move(stream));
  return stream;
}

std::unique_ptr<ByteStream> decoded(std::unique_ptr<ByteStream> stream) {
  const std::string magic = magic_of(stream);
  using namespace std::string_view_literals;
  // iconv takes the byte order from the mark. UTF-32's comes first, since it starts with one of UTF-16's.
  if (magic == "\xFF\xFE\0\0"sv || magic == "\0\0\xFE\xFF"sv)
    return std::make_unique<IconvStream>(std::move(stream), "UTF-32");
  if (magic.starts_with("\xFF\xFE") || magic.starts_with("\xFE\xFF"))
    return std::make_unique<IconvStream>(std::move(stream), "UTF-16");
  return stream;
}

}  // namespace convrig
