#pragma once

#include <initializer_list>
#include <map>
#include <string>

#include "core/result.h"

namespace convrig {

/// One back end on one device: all that its results depend on, beside the problem and the settings.
struct Setup {
  std::string backend;
  std::string device;   ///< The model, such as "NVIDIA H100 80GB HBM3".
  std::string library;  ///< Its name and version.
  /// The rest, such as driver, threads, the library's file, a plug-in's hash and environment variables.
  std::map<std::string, std::string> details;

  /// A result with this back end's names filled in.
  Result blank_result(CacheMode cache) const {
    return {.backend = backend, .device = device, .library = library, .cache = cache};
  }
};

/// Adds to its details each environment variable whose name starts with one of these.
void add_variables(Setup& setup, std::initializer_list<std::string_view> prefixes);

}  // namespace convrig
