#include "harness/runners/amd/miopen/scratch_db.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "support/text.h"
#include "workloads/formats/miopen/solvers.h"

namespace convrig::runners::amd {
namespace {

namespace fs = std::filesystem;

bool is_find_db(const std::string& name) { return name.ends_with(".ufdb.txt"); }
bool is_perf_db(const std::string& name) { return name.ends_with(".udb.txt") || name.ends_with(".udb"); }

// By MIOpen's list of file systems.
bool is_networked(fs::path path) {
  constexpr uint32_t kLustre = 0x0BD00BD0;
  constexpr uint32_t kNetworked[] = {NFS_SUPER_MAGIC,  SMB_SUPER_MAGIC,  SMB2_SUPER_MAGIC,
                                     CIFS_SUPER_MAGIC, CODA_SUPER_MAGIC, OCFS2_SUPER_MAGIC,
                                     AFS_SUPER_MAGIC,  CEPH_SUPER_MAGIC, kLustre};
  struct statfs system {};
  while (::statfs(path.c_str(), &system) != 0 && path.has_relative_path()) path = path.parent_path();
  return std::ranges::count(kNetworked, static_cast<uint32_t>(system.f_type)) > 0;
}

// Where MIOpen would look.
fs::path user_db_folder() {
  const char* home = std::getenv("HOME");
  const auto expanded = [&](std::string_view path) {
    return replaced(path, "~", home != nullptr && std::string_view(home).size() > 1 ? home : temporary_root().string());
  };
  const char* given = std::getenv(formats::miopen::kUserDbVariable);
  if (given != nullptr && *given != 0) return expanded(given);
  const fs::path usual = expanded("~/.config/miopen");
  return is_networked(usual) ? temporary_root() : usual;
}

}  // namespace

ScratchDb::ScratchDb() : original_(user_db_folder()) { copy_files(is_perf_db); }

void ScratchDb::restore_find_db() const {
  clear_find_db();
  copy_files(is_find_db);
}

void ScratchDb::clear_find_db() const {
  for (const fs::directory_entry& file : fs::directory_iterator(folder_.path())) {
    if (is_find_db(file.path().filename())) fs::remove(file);
  }
}

void ScratchDb::copy_files(bool (*is_wanted)(const std::string& name)) const {
  std::error_code none_yet;
  for (const fs::directory_entry& file : fs::directory_iterator(original_, none_yet)) {
    const fs::path name = file.path().filename();
    // MIOpen too does without a file that it cannot read.
    if (!is_wanted(name) || ::access(file.path().c_str(), R_OK) != 0 || !file.is_regular_file()) continue;
    fs::copy_file(file, folder_.path() / name);
    fs::permissions(folder_.path() / name, fs::perms::owner_write, fs::perm_options::add);
  }
}

}  // namespace convrig::runners::amd
