#include "capture/output.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/output_file.h"

namespace convrig::capture {
namespace {

bool leads_to_stderr(const std::string& path) {
  struct stat output {};
  struct stat errors {};
  const int failed = is_stdout(path) ? ::fstat(STDOUT_FILENO, &output) : ::stat(path.c_str(), &output);
  return failed == 0 && ::fstat(STDERR_FILENO, &errors) == 0 && output.st_dev == errors.st_dev &&
         output.st_ino == errors.st_ino;
}

bool miopen_logging_is_on() {
  const char* variable = std::getenv("MIOPEN_ENABLE_LOGGING_CMD");
  constexpr std::array kOff{"", "0", "no", "off", "false", "disable", "disabled"};
  return variable != nullptr && std::find(kOff.begin(), kOff.end(), to_lower(variable)) == kOff.end();
}

}  // namespace

bool can_rewrite(const std::string& path) {
  std::error_code ignored;
  if (is_stdout(path) || path == "/dev/stderr" || path.starts_with("/dev/fd/")) return false;
  return !std::filesystem::exists(path, ignored) || std::filesystem::is_regular_file(path, ignored);
}

void log_like_miopen(const Workload& workload, const formats::Format& format, const std::string& path) {
  if (!miopen_logging_is_on() || (format.name == "miopen" && leads_to_stderr(path))) return;
  Messages unheard([](const std::string&) {});
  formats::Writing writing("miopen", {}, unheard);
  formats::writable_format("miopen").write(workload, writing);
  std::fputs(writing.text.c_str(), stderr);
}

bool names_folder(const std::string& path) {
  std::error_code ignored;
  return path.ends_with('/') || (!is_stdout(path) && std::filesystem::is_directory(path, ignored));
}

std::vector<std::pair<std::string, Workload>> dataset_files(const Workload& workload, const std::string& folder) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) throw Error("cannot make the folder {}: {}", folder, failure.message());
  std::vector<std::pair<std::string, Workload>> files;
  for (const int rank : {2, 3}) {
    Workload share;
    for (const Entry& entry : workload) {
      if (std::max(entry.problem.rank(), 2) == rank) share.add(entry);
    }
    const std::string name = fmt::format("conv_test_set_{}d_dataset.csv", rank);
    if (!share.empty()) files.emplace_back(std::filesystem::path(folder) / name, std::move(share));
  }
  return files;
}

Workload with_test_names(const Workload& workload) {
  Workload named;
  for (Entry entry : workload) {
    if (!entry.origin.empty()) entry.name = fmt::format("{}_{}D_fwd", entry.origin, entry.problem.rank());
    named.add(std::move(entry));
  }
  return named;
}

}  // namespace convrig::capture
