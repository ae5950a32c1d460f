#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace convrig {

/// A zip archive in memory. Each failure is an Error, which does not name the file.
class ZipArchive {
 public:
  /// Of the archive, and of all that is unpacked from it.
  static constexpr size_t kMaxBytes = size_t{64} << 20;
  static constexpr size_t kMostMembers = 10'000;

  explicit ZipArchive(std::string bytes);
  ZipArchive(const ZipArchive&) = delete;
  ~ZipArchive();

  bool has(const std::string& member) const { return members_.contains(member); }
  /// Gives a member's content, a part at a time.
  void unpack(const std::string& member, const std::function<void(std::string_view)>& take);

 private:
  struct Memory;

  std::unique_ptr<Memory> memory_;
  std::unique_ptr<void, int (*)(void*)> archive_;
  std::map<std::string, std::pair<uint64_t, uint64_t>> members_;  ///< Each one's place in the directory.
  size_t unpacked_ = 0;
};

}  // namespace convrig
