#pragma once

#include <cstdint>
#include <string>

#include "models/samples/sample.h"
#include "support/messages.h"

namespace convrig::models {

/// How to run a model. The defaults are GraphNet's.
struct RunSettings {
  std::string device = "cuda";
  std::string compiler;  ///< Empty for the framework's usual one.
  std::string config;    ///< For PyTorch's compiler: a JSON object, or empty.
  std::string op_lib = "default";
  int64_t warmup = 5;
  int64_t trials = 10;
  uint32_t seed = 123;

  bool operator==(const RunSettings&) const = default;
};

/// What a worker found a device and a framework to be.
struct Environment {
  std::string hardware;
  std::string version;
  /// A checksum of the names and versions of the installed packages, which shows a new build of a chip's plug-in.
  std::string packages;
  /// A checksum of the libraries' environment variables, of the file of a user's compiler, and on a CPU of how many
  /// threads there are.
  std::string variables;
  bool tf32 = false;
};

/// With the compiler filled in, and without what the framework has no use for.
RunSettings settings_for(Framework framework, RunSettings settings);
/// The same, with a warning for each option that was given in vain.
RunSettings settings_for(Framework framework, const RunSettings& settings, Messages& messages);
/// The JSON object that --config gives, in base64 as GraphNet takes it, or as it is. Throws an Error.
std::string parse_config(std::string_view text);
/// The value of --op-lib. Throws an Error.
std::string parse_op_lib(std::string_view text);

}  // namespace convrig::models
