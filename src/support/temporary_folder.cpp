#include "support/temporary_folder.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "support/error.h"

namespace convrig {

std::filesystem::path temporary_root() {
  const char* variable = std::getenv("TMPDIR");
  return std::filesystem::absolute(variable != nullptr && *variable != 0 ? variable : "/tmp");
}

TemporaryFolder::TemporaryFolder(std::string_view purpose) {
  const std::filesystem::path parent = temporary_root();
  std::string pattern = (parent / fmt::format("convrig-{}-XXXXXX", purpose)).string();
  if (::mkdtemp(pattern.data()) == nullptr) {
    throw Error("cannot make a folder in {}: {}", parent.string(), std::strerror(errno));
  }
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace convrig
