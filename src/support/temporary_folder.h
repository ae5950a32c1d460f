#pragma once

#include <filesystem>
#include <string_view>

namespace convrig {

/// $TMPDIR or /tmp, as an absolute path.
std::filesystem::path temporary_root();

/// A private folder under temporary_root(). It is removed with this object.
class TemporaryFolder {
 public:
  /// `purpose` becomes part of its name. Throws an Error.
  explicit TemporaryFolder(std::string_view purpose);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace convrig
