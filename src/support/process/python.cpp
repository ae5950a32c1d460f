#include "support/process/python.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "support/paths.h"
#include "support/process/channel.h"

namespace convrig::process {
namespace {

// With -c the working folder is first on the module path, where a folder called "torch" would pass for PyTorch.
constexpr const char* kListMissingModules = R"(
import sys
sys.path[:] = filter(None, sys.path)
from importlib.util import find_spec
print("\nconvrig-missing:", *(name for name in sys.argv[1:] if find_spec(name) is None), sep="\n")
)";

std::string find_interpreter(const std::string& name, const std::string& named_by) {
  std::error_code ignored;
  if (const auto path = find_program(name)) return *path;
  if (std::filesystem::is_directory(name, ignored)) {
    for (const char* inside : {"bin/python3", "bin/python", "python3", "python"}) {
      if (const auto path = find_program((std::filesystem::path(name) / inside).string())) return *path;
    }
  }
  throw std::runtime_error(named_by + " is '" + name + "', which is neither a program nor a virtual environment");
}

// pip installs the program into an environment, which need not be active. One without PyTorch, such as pipx's, is not
// meant.
std::optional<std::string> interpreter_beside_us() {
  if (std::getenv("VIRTUAL_ENV") != nullptr) return std::nullopt;  // The one that was activated comes first.
  const std::filesystem::path& prefix = install_prefix();
  std::error_code ignored;
  for (const auto& folder : std::filesystem::directory_iterator(prefix / "lib", ignored)) {
    if (std::filesystem::exists(folder.path() / "site-packages/torch", ignored))
      return find_program(prefix / "bin/python3");
  }
  return std::nullopt;
}

std::string choose_interpreter(const std::string& chosen) {
  if (!chosen.empty()) return find_interpreter(chosen, "--python");
  const char* variable = std::getenv("CONVRIG_PYTHON");
  if (variable != nullptr && *variable != 0) return find_interpreter(variable, "CONVRIG_PYTHON");
  if (const auto path = interpreter_beside_us()) return *path;
  for (const char* name : {"python3", "python"}) {
    if (const auto path = find_program(name)) return *path;
  }
  throw std::runtime_error("neither python3 nor python is on PATH; install Python, or name it with --python");
}

std::string package_of(const std::string& module) { return module == "paddle" ? "paddlepaddle" : module; }

}  // namespace

Python::Python(const std::string& chosen)
    : interpreter_(std::filesystem::absolute(choose_interpreter(chosen)).string()) {}

std::vector<std::string> Python::missing(const std::vector<std::string>& modules) const {
  auto [channel, their_end] = Channel::open();
  Launch probe{.arguments = {interpreter_, "-c", kListMissingModules},
               .descriptors = {{STDOUT_FILENO, their_end.number()}}};
  probe.arguments.insert(probe.arguments.end(), modules.begin(), modules.end());
  const Child child(probe);
  their_end = {};

  // Start-up files may print before our answer.
  bool answered = false;
  std::vector<std::string> absent;
  const auto deadline = Clock::now() + std::chrono::seconds(60);
  for (std::string line; channel.receive(line, deadline) == Channel::Event::line;) {
    if (answered) absent.push_back(line);
    answered = answered || line == "convrig-missing:";
  }
  if (!answered) throw std::runtime_error(interpreter_ + " does not run as Python 3; choose another with --python");
  return absent;
}

void Python::require(const std::vector<std::string>& modules) const {
  const std::vector<std::string> absent = missing(modules);
  if (!absent.empty()) throw std::runtime_error(describe_lack(interpreter_, absent));
}

Launch Python::launch(const std::string& file, const std::vector<std::string>& arguments) const {
  Launch launch{.arguments = {interpreter_, python_file(file)}};
  launch.arguments.insert(launch.arguments.end(), arguments.begin(), arguments.end());
  return launch;
}

std::string describe_lack(const std::string& interpreter, const std::vector<std::string>& modules) {
  std::string names;
  std::string packages;
  for (const std::string& module : modules) {
    names += (names.empty() ? "" : " and ") + (module == "torch" ? "PyTorch" : module);
    packages += ' ' + package_of(module);
  }
  // A distribution's own Python may have no pip, and refuses to be changed by one.
  if (interpreter.starts_with("/usr/bin/") || interpreter.starts_with("/bin/")) {
    return interpreter + " lacks " + names + "; run 'pip install" + packages +
           "' in a virtual environment, and activate that or name it with --python";
  }
  return interpreter + " lacks " + names + "; run '" + interpreter + " -m pip install" + packages +
         "', or choose another interpreter with --python";
}

std::string python_file(const std::string& relative_path) {
  return installed_path("share/convrig/python/" + relative_path);
}

}  // namespace convrig::process
