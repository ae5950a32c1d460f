#include "support/paths.h"

#include <dlfcn.h>
#include <link.h>

#include <climits>

#include "support/error.h"

namespace convrig {
namespace {

std::filesystem::path find_own_file() {
  static const char kMarker = 0;
  Dl_info unused;
  link_map* object = nullptr;
  ::dladdr1(&kMarker, &unused, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool is_program = object == nullptr || *object->l_name == 0;
  if (is_program) return std::filesystem::read_symlink("/proc/self/exe");
  // A library's name may be relative to a working folder that the program has since left. Its origin never is.
  char origin[PATH_MAX] = {};
  ::dlinfo(object, RTLD_DI_ORIGIN, origin);
  return std::filesystem::weakly_canonical(origin / std::filesystem::path(object->l_name).filename());
}

const std::filesystem::path& own_file() {
  static const std::filesystem::path kFile = find_own_file();
  return kFile;
}

bool is_module() { return own_file().parent_path().native().ends_with("/lib/convrig"); }

}  // namespace

const std::filesystem::path& install_prefix() {
  static const auto kPrefix = (is_module() ? own_file().parent_path() : own_file()).parent_path().parent_path();
  return kPrefix;
}

std::string program_path() { return is_module() ? install_prefix() / "bin/convrig" : own_file(); }

std::string module_path(std::string_view name) { return install_prefix() / fmt::format("lib/convrig/{}.so", name); }

std::string installed_path(const std::filesystem::path& relative) {
  const std::filesystem::path path = install_prefix() / relative;
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored)) return path;
  throw Error("{} is missing; the program needs its {}/ folder beside its bin/ folder", path.string(),
              relative.begin()->string());
}

}  // namespace convrig
