#pragma once

#include <string>
#include <vector>

#include "support/process/child.h"

namespace convrig::process {

/// The help text of --python, in every command that has it.
inline constexpr const char* kPythonHelp =
    "The Python interpreter or virtual environment (default: $CONVRIG_PYTHON, else convrig's own if that has PyTorch, "
    "else python3 on PATH)";

/// The interpreter that runs our Python files. Failures are std::runtime_error, with a text fit for the user.
class Python {
 public:
  /// `chosen` is the value of --python: a name on PATH, a path, or a virtual environment's folder. If it is empty,
  /// $CONVRIG_PYTHON stands in, then the environment that we are installed in if it has PyTorch, and then python3 or
  /// python on PATH. Throws if there is no such interpreter.
  explicit Python(const std::string& chosen);

  /// Links are not resolved, since a virtual environment's interpreter is one.
  const std::string& interpreter() const { return interpreter_; }
  /// Those of these top-level modules that are not installed. It imports none of them, so it is quick.
  std::vector<std::string> missing(const std::vector<std::string>& modules) const;
  /// Throws if any is missing, naming the interpreter and what to install.
  void require(const std::vector<std::string>& modules) const;
  /// Runs one of our files, given as python_file() takes it.
  Launch launch(const std::string& file, const std::vector<std::string>& arguments = {}) const;

 private:
  std::string interpreter_;
};

/// Whether a plug-in is one in Python.
inline bool is_python_file(const std::string& path) { return path.ends_with(".py"); }

/// Says that the interpreter lacks these modules, and how to install them.
std::string describe_lack(const std::string& interpreter, const std::vector<std::string>& modules);

/// Where a file or folder of the source tree's python/ is installed. Throws if it is not there.
std::string python_file(const std::string& relative_path);

}  // namespace convrig::process
