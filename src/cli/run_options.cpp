#include "cli/run_options.h"

#include <limits>

#include "harness/runners/table.h"
#include "support/output_file.h"

namespace convrig::cli {
namespace {

void declare_amd_options(Options& options, runners::amd::Options& amd) {
  options.heading("ckProfiler and MIOpenDriver");
  options.text("--profiler-path", "PATH", amd.profiler_path, "ckProfiler, or its folder (default: on PATH)");
  options.text("--driver-path", "PATH", amd.driver_path, "MIOpenDriver, or its folder (default: on PATH)");
  const auto take_split = [&amd](const std::string& text) {
    const int64_t split = text == "all" ? 1 : to_integer(text).value_or(0);
    if ((split < 1 && split != -1) || split > std::numeric_limits<int32_t>::max()) {
      throw Error("--split-k is {}; expected a number from 1, all, or ckProfiler's own -1", in_quotes(text));
    }
    amd.split_k = text == "all" ? "" : std::to_string(split);
  };
  options.value("--split-k", "N", take_split, "ckProfiler's split-K (default: all)");
  options.text("--profiler-output", "FILE", amd.profiler_output, "CK_PROFILER_OUTPUT_FILE, for builds that read it");
  const auto echo = [](const std::string& line) { write_output("-", line + '\n'); };
  options.flag(
      "--log-to-stdout", [&amd, echo] { amd.echo = echo; }, "Pass the programs' output through");
}

}  // namespace

void declare_trial_options(Options& options, sweep::Request& request) {
  runners::Settings& settings = request.settings;
  options.flag("--exhaustive", settings.exhaustive, "Try more kernels, and check each one as fully as possible");
  options.value(
      "--cache", "warm|cold",
      [&settings](const std::string& mode) { settings.cache = parse_named<CacheMode>(mode, "--cache"); },
      "Whether a call finds its data in the caches (default: warm)");
  options.seconds(
      "--timeout", [&settings](double seconds) { settings.timeout.emplace(seconds); },
      "The limit for one call of a kernel (default: 60, or 600 for Python and AMD's programs)");
  options.text("--cudnn", "PATH", request.cudnn_path,
               "libcudnn.so.9 or its folder (default: that of --python, else the system's)");
}

void declare_run_options(Options& options, sweep::Request& request) {
  runners::Settings& settings = request.settings;
  options.heading("Running");
  options.list(
      "--backend", [&request](const std::string& name) { request.backends.push_back(name); },
      "Back ends, as 'convrig info' lists them (default: the device's own)");
  for (const runners::Backend& backend : runners::all_backends()) options.suggest(std::array{backend.name});
  options.text("--device", "DEVICE", request.device,
               "cpu, cuda[:N], hip[:N], a list, or all (default: a GPU where there is one)");
  options.suggest(std::array{"cpu", "cuda", "hip", "all"});
  options.each(
      "--plugin", "FILE", [&request](const std::string& path) { request.plugins.push_back(path); },
      "A shared library or a Python file with kernels of your own");
  options.text("--kernel", "WHICH", settings.kernel, "all (the default), default, or a name or shell pattern");
  options.suggest(std::array{"all", "default"});
  options.flag(
      "--no-verification", [&settings] { settings.verify = false; }, "Only time the kernels");
  declare_trial_options(options, request);
  options.integer(
      "--torch-workers", 1, [&request](int64_t workers) { request.torch_workers = workers; },
      "How many PyTorch processes prepare kernels at once");
  declare_amd_options(options, request.amd);
}

}  // namespace convrig::cli
