#include "support/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "support/error.h"

namespace convrig {
namespace {

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

bool write_in_place(const std::string& path, std::string_view text) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool written = write_all(descriptor, text);
  return ::close(descriptor) == 0 && written;
}

bool replace_file(const std::string& path, std::string_view text, const struct stat* existing) {
  std::error_code ignored;
  const std::string target = existing != nullptr ? std::filesystem::canonical(path, ignored).string() : path;
  if (existing != nullptr && ::access(target.c_str(), W_OK) != 0) return false;
  const std::string temporary = fmt::format("{}.{}.part", target, ::getpid());
  const int descriptor = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) return false;
  if (existing != nullptr) ::fchmod(descriptor, existing->st_mode & 0777);
  const bool written = write_all(descriptor, text) && ::fsync(descriptor) == 0;
  if (::close(descriptor) == 0 && written && ::rename(temporary.c_str(), target.c_str()) == 0) return true;
  const int cause = errno;
  ::unlink(temporary.c_str());
  errno = cause;
  return false;
}

// A store may hold days of measurements, and one misplaced word on a command line would replace it.
void refuse_database(const std::string& path) {
  if (is_sqlite_file(path)) throw Error("{} is a database, and is not overwritten; name another output", path);
}

}  // namespace

bool is_stdout(const std::string& path) { return path.empty() || path == "-" || path == "/dev/stdout"; }

bool is_sqlite_file(const std::string& path) {
  constexpr std::string_view kMagic{"SQLite format 3\0", 16};
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(kMagic.size(), ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kMagic;
}

void require_writable(const std::string& path) {
  if (is_stdout(path)) return;
  refuse_database(path);
  std::error_code ignored;
  std::filesystem::path target = std::filesystem::absolute(path);
  if (!target.has_filename()) target = target.parent_path();
  while (path.ends_with('/') && !std::filesystem::exists(target.parent_path(), ignored)) target = target.parent_path();
  if (!std::filesystem::exists(target, ignored)) target = target.parent_path() / ".";
  if (::access(target.c_str(), W_OK) != 0) throw Error("cannot write {}: {}", path, std::strerror(errno));
}

void write_output(const std::string& path, std::string_view text) {
  if (is_stdout(path)) {
    if (!write_all(STDOUT_FILENO, text)) throw Error("cannot write to stdout: {}", std::strerror(errno));
    return;
  }
  refuse_database(path);
  struct stat status {};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  const bool is_stream = exists && (!S_ISREG(status.st_mode) || path == "/dev/stderr");
  if (!(is_stream ? write_in_place(path, text) : replace_file(path, text, exists ? &status : nullptr))) {
    throw Error("cannot write {}: {}", path, std::strerror(errno));
  }
}

}  // namespace convrig
