#pragma once

#include <dlfcn.h>

#include "support/error.h"

namespace convrig::dispatch {

/// Throws an Error if the library lacks the function.
template <typename Function>
void find_symbol(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(::dlsym(library, name));
  if (function == nullptr) throw Error("the symbol {} is missing", name);
}

}  // namespace convrig::dispatch
