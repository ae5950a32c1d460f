#include "cli/miopen_logging.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "support/output_file.h"

namespace convrig::cli {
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

void log_like_miopen(const Workload& workload, const formats::Format& format, const std::string& path) {
  if (!miopen_logging_is_on() || (format.name == "miopen" && leads_to_stderr(path))) return;
  Messages unheard([](const std::string&) {});
  formats::WriteContext writing("miopen", {}, unheard);
  formats::writable_format("miopen").write(workload, writing);
  std::fputs(writing.text.c_str(), stderr);
}

}  // namespace convrig::cli
