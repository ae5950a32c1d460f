#pragma once

#include "harness/runners/python/layer.h"
#include "harness/runners/request.h"

namespace convrig::runners::python {

/// The class, and so the kernel, of a KernelBench solution.
inline constexpr std::string_view kSolution = "ModelNew";

/// What a Python file offers: functions with PyTorch's names, or a KernelBench solution.
class PluginFile {
 public:
  struct Function {
    std::string name;
    std::string problem_file;  ///< For a solution.
  };

  /// `defined` are the names in the file. Throws an Error if none of them can serve the request.
  PluginFile(const std::string& path, std::vector<std::string> defined, const Request& request);

  /// Throws a Refusal if there is none.
  Function function_for(const Problem& problem, const Layer& layer) const;

 private:
  bool defines(std::string_view name) const;

  std::vector<std::string> defined_;
  std::vector<Entry> kernelbench_problems_;
  Settings settings_;
};

}  // namespace convrig::runners::python
