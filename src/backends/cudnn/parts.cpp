#include "backends/cudnn/parts.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <set>
#include <string>
#include <vector>

namespace convrig::backends::cudnn {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> loaded_parts() {
  std::vector<fs::path> parts;
  const auto note = [](dl_phdr_info* library, size_t /*size*/, void* found) {
    const fs::path file = library->dlpi_name;
    if (file.filename().native().starts_with("libcudnn_")) static_cast<std::vector<fs::path>*>(found)->push_back(file);
    return 0;
  };
  ::dl_iterate_phdr(note, &parts);
  return parts;
}

}  // namespace

void load_parts_in(const fs::path& folder) {
  std::set<std::string> names;
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator(folder, ignored)) names.insert(file.path().filename());
  // The others link the first.
  for (const char* kind : {"libcudnn_graph", "libcudnn_heuristic", "libcudnn_engines_"}) {
    for (const std::string& name : names) {
      if (!name.starts_with(kind) || !name.ends_with(".so.9") || ::dlopen((folder / name).c_str(), RTLD_LAZY)) continue;
      std::fprintf(stderr, "warning: cuDNN's part %s cannot be loaded: %s\n", name.c_str(), ::dlerror());
    }
  }
}

void warn_of_foreign_parts(const void* address) {
  static std::set<fs::path> named;
  Dl_info library{};
  if (::dladdr(address, &library) == 0) return;
  std::error_code ignored;
  const fs::path whole = library.dli_fname;
  for (const fs::path& part : loaded_parts()) {
    const auto lies_beside = [&](const fs::path& file) {
      return fs::equivalent(part, file.parent_path() / part.filename(), ignored);
    };
    if (lies_beside(whole) || lies_beside(fs::canonical(whole, ignored)) || !named.insert(part).second) continue;
    std::fprintf(stderr,
                 "warning: cuDNN is %s, but its part %s comes from another folder and may be of another version; take "
                 "that folder out of LD_LIBRARY_PATH, or give --cudnn a folder with every part\n",
                 whole.c_str(), part.c_str());
  }
}

}  // namespace convrig::backends::cudnn
