#pragma once

#include <string_view>

namespace convrig::native {

/// The text of NAME.cuh, from kernels/ or from a family's folder.
std::string_view template_text(std::string_view name);

}  // namespace convrig::native
