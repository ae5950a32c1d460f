#pragma once

#include <convrig/plugin.h>
#include <dlfcn.h>

#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

// What our own back ends share on their side of the C interface.
namespace convrig::backends {

class Failure : public std::runtime_error {
 public:
  Failure(convrig_status why, const std::string& message) : std::runtime_error(message), status(why) {}

  convrig_status status;
};

inline void set_text(convrig_text& place, const std::string& text) {
  std::snprintf(place.text, sizeof place.text, "%s", text.c_str());
}

/// Turns an exception into a status and a reason.
template <typename Work>
convrig_status guarded(convrig_text* why, const Work& work) noexcept {
  try {
    work();
    return CONVRIG_OK;
  } catch (const Failure& failure) {
    set_text(*why, failure.what());
    return failure.status;
  } catch (const std::exception& error) {
    set_text(*why, error.what());
    return CONVRIG_ERROR;
  }
}

inline bool has_epilogue(const convrig_problem& problem) {
  return problem.bias != CONVRIG_NO_BIAS || problem.residual != 0 || problem.activation != CONVRIG_NO_ACTIVATION;
}

/// The leading values, then those of the axes that the problem has.
inline std::vector<int64_t> dimensions(const convrig_problem& problem, std::vector<int64_t> leading,
                                       const int64_t* axes) {
  leading.insert(leading.end(), axes + 3 - problem.rank, axes + 3);
  return leading;
}

/// Looks a function up in a library that was opened while running.
template <typename Function>
void find_function(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(::dlsym(library, name));
  if (function != nullptr) return;
  throw Failure(CONVRIG_ERROR, std::string("the library lacks ") + name + ", so it is too old or another library");
}

/// The real path of the shared library that holds this address.
inline std::string library_holding(const void* address) {
  Dl_info library{};
  std::error_code ignored;
  return ::dladdr(address, &library) != 0 ? std::filesystem::canonical(library.dli_fname, ignored).string() : "";
}

}  // namespace convrig::backends
