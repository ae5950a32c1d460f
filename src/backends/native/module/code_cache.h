#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace convrig::backends::native {

/// Compiled kernels on disk, which threads and processes may share. A folder that cannot be written, or a file that is
/// damaged, only costs a compilation.
class CodeCache {
 public:
  /// If the folder has more than `most_files`, the half that was used longest ago goes.
  CodeCache(std::filesystem::path folder, size_t most_files);

  /// `key` is everything that the code depends on.
  std::string get(const std::string& key, const std::function<std::string()>& compile) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace convrig::backends::native
