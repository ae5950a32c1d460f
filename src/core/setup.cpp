#include "core/setup.h"

#include <unistd.h>

namespace convrig {

void add_variables(Setup& setup, std::initializer_list<std::string_view> prefixes) {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const size_t equals = text.find('=');
    for (const std::string_view prefix : prefixes) {
      if (equals == std::string_view::npos || !text.starts_with(prefix)) continue;
      setup.details[std::string(text.substr(0, equals))] = text.substr(equals + 1);
    }
  }
}

}  // namespace convrig
