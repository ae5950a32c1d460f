#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace convrig {

/// Ends a command: bad usage, or a file that cannot be read or written. The text is shown to the user as it is.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)) {}
};

/// One line or problem cannot be used, and the rest can. The text is the cause; whoever catches it adds the place.
class Refusal : public Error {
 public:
  using Error::Error;
};

}  // namespace convrig
