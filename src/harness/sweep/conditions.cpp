#include "harness/sweep/conditions.h"

#include <filesystem>

#include "support/hash.h"

namespace convrig::sweep {

void add_conditions(Setup& setup, const runners::Settings& settings, int sharers) {
  std::map<std::string, std::string>& details = setup.details;
  details["kernel"] = settings.kernel;
  details["verify"] = settings.verify ? "yes" : "no";
  details["exhaustive"] = settings.exhaustive ? "yes" : "no";
  details["cache"] = name(settings.cache);
  if (sharers > 1) details["workers_on_device"] = std::to_string(sharers);
  if (!details.contains("module")) return;

  details["module"] = file_hash(details["module"]);
  std::error_code ignored;
  const auto library = details.find("library_path");
  if (library != details.end() && std::filesystem::is_regular_file(library->second, ignored)) {
    details["library_file"] = file_hash(library->second);
    details.erase(library);
  }
  // The first covers ONEDNN_ and CUDNN_, and gives a plug-in variables of its own.
  add_variables(setup, {to_upper(setup.backend) + '_', "DNNL_", "OMP_", "NVIDIA_TF32_", "MIOPEN_", "CK_"});
}

}  // namespace convrig::sweep
