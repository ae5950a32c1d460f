#pragma once

#include "support/names.h"

namespace convrig::runners {

/// A kind of device, as --device names it.
enum class Platform { cpu, cuda, hip };

}  // namespace convrig::runners

template <>
inline constexpr auto convrig::kNames<convrig::runners::Platform> = std::to_array<std::string_view>({"cpu", "cuda",
                                                                                                     "hip"});
