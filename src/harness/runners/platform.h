#pragma once

#include "support/names.h"

namespace convrig::runners {

/// A kind of device, as --device names it.
enum class Platform { cpu, cuda, hip };

/// A device as --device names it.
struct DeviceName {
  Platform platform = Platform::cpu;
  int index = 0;

  std::string text() const;
  bool operator==(const DeviceName&) const = default;
};

}  // namespace convrig::runners

template <>
inline constexpr auto convrig::kNames<convrig::runners::Platform> = std::to_array<std::string_view>({"cpu", "cuda",
                                                                                                     "hip"});

inline std::string convrig::runners::DeviceName::text() const {
  return platform == Platform::cpu ? "cpu" : fmt::format("{}:{}", name(platform), index);
}
