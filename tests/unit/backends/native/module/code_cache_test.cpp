#include "backends/native/module/code_cache.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace convrig::backends::native {
namespace {

namespace fs = std::filesystem;

class CodeCacheTest : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder_); }

  std::string get(const std::string& key, size_t most_files = 100) {
    return CodeCache(folder_, most_files).get(key, [&] {
      ++compilations_;
      return code_of(key);
    });
  }
  static std::string code_of(const std::string& key) { return std::string("\n\0code of ", 10) + key + '\n'; }

  fs::path folder_ = fs::temp_directory_path() / ("code-cache-" + std::to_string(::getpid()));
  int compilations_ = 0;
};

TEST_F(CodeCacheTest, CompilesEachKeyOnce) {
  for (const char* key : {"a", "b", "a", "b"}) EXPECT_EQ(get(key), code_of(key));
  EXPECT_EQ(compilations_, 2);
}

TEST_F(CodeCacheTest, NeverGivesADamagedFile) {
  get("key");
  const fs::path file = *fs::directory_iterator(folder_);
  const auto size = static_cast<int>(fs::file_size(file));
  for (int at = 0; at < size; ++at) {
    std::fstream(file, std::ios::in | std::ios::out | std::ios::binary).seekp(at).put('#');
    EXPECT_EQ(get("key"), code_of("key"));
    fs::resize_file(file, at);
    EXPECT_EQ(get("key"), code_of("key"));
  }
  EXPECT_EQ(compilations_, 1 + 2 * size);
}

TEST_F(CodeCacheTest, StaysBounded) {
  for (int i = 0; i < 30; ++i) get(std::to_string(i), 8);
  EXPECT_LE(std::distance(fs::directory_iterator(folder_), {}), 9);
}

TEST_F(CodeCacheTest, WorksWithoutAFolder) {
  std::ofstream(folder_) << "a file is in the way";
  EXPECT_EQ(get("key"), code_of("key"));
}

}  // namespace
}  // namespace convrig::backends::native
