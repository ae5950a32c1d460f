#pragma once

#include "harness/runners/amd/program.h"
#include "harness/runners/runner.h"

namespace convrig::runners {

/// Where and how to run, as the user asked.
struct Request {
  std::string device;                 ///< "all", or names with commas between. Empty to use a GPU where there is one.
  std::vector<std::string> backends;  ///< Empty for the device's own.
  /// Those of them that are only there to compare with, and may be missing.
  std::vector<std::string> optional_backends;
  std::vector<std::string> plugins;
  /// The problems that came from KernelBench's files, each with its file as the origin.
  std::vector<Entry> kernelbench_problems;
  std::string cudnn_path;
  std::string python;
  Settings settings;
  amd::Options amd;
  std::optional<int64_t> torch_workers;
  int64_t problems = 1;  ///< About how many will be run.
};

}  // namespace convrig::runners
