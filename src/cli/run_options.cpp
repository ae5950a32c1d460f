#include "cli/run_options.h"

namespace convrig::cli {

void declare_run_options(Options& options, run::Request& request) {
  runners::Settings& settings = request.settings;
  options.heading("Running");
  options.list(
      "--backend", [&request](const std::string& name) { request.backends.push_back(name); },
      "Back ends, as 'convrig info' lists them (default: the device's own)");
  options.text("--device", "DEVICE", request.device, "cpu, cuda or cuda:N (default: a GPU where there is one)");
  options.each(
      "--plugin", "FILE", [&request](const std::string& path) { request.plugins.push_back(path); },
      "A shared library with kernels of your own");
  options.text("--kernel", "WHICH", settings.kernel, "all (the default), default, or a name or shell pattern");
  options.flag("--exhaustive", settings.exhaustive, "Try every engine, and check every term of an imprecise kernel");
  options.flag(
      "--no-verification", [&settings] { settings.verify = false; }, "Only time the kernels");
  options.value(
      "--cache", "warm|cold",
      [&settings](const std::string& mode) { settings.cache = parse_named<CacheMode>(mode, "--cache"); },
      "Whether a call finds its data in the caches (default: warm)");
  options.seconds(
      "--timeout", [&settings](double seconds) { settings.timeout.emplace(seconds); },
      "The limit for one kernel (default: 60) or outside program (600)");
  options.text("--cudnn", "PATH", request.cudnn_path,
               "libcudnn.so.9 or its folder (default: that of --python, else the system's)");
}

}  // namespace convrig::cli
