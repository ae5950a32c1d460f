#include "backends/native/module/code_cache.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

#include "support/hash.h"

namespace convrig::backends::native {
namespace {

namespace fs = std::filesystem;

std::string hash_of(std::string_view bytes) { return std::to_string(convrig::hash_of(bytes)); }

// A file is its key, its code, and a line with the hash of the code. Since it holds the key whole, two keys with one
// file name cannot be mixed up.
std::string entry_of(const std::string& key, const std::string& code) {
  return key + '\0' + code + '\n' + hash_of(code);
}

}  // namespace

CodeCache::CodeCache(fs::path folder, size_t most_files) : folder_(std::move(folder)) {
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (const auto& file : fs::directory_iterator(folder_, ignored))
    files.emplace_back(file.last_write_time(ignored), file);
  if (files.size() <= most_files) return;
  std::sort(files.begin(), files.end());
  for (size_t i = 0; i < files.size() - most_files / 2; ++i) fs::remove(files[i].second, ignored);
}

std::string CodeCache::get(const std::string& key, const std::function<std::string()>& compile) const {
  const fs::path path = folder_ / hash_of(key);
  std::error_code ignored;
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string stored = contents.str();
  if (const size_t end = stored.rfind('\n'); end != std::string::npos && end > key.size()) {
    std::string code = stored.substr(key.size() + 1, end - key.size() - 1);
    if (stored == entry_of(key, code)) {
      fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
      return code;
    }
  }
  std::string code = compile();
  const fs::path draft = path.string() + "." + std::to_string(::gettid());
  std::ofstream(draft, std::ios::binary) << entry_of(key, code);
  fs::rename(draft, path, ignored);
  return code;
}

}  // namespace convrig::backends::native
