#include "runtime/loader/traits.h"

#include <algorithm>

#include "core/result.h"

namespace convrig::loader {

const Traits& traits_of(std::string_view backend) {
  static constexpr Traits kOfAnyPlugin;
  static constexpr Traits kOwn[] = {
      {.name = "onednn",
       .alignment = 64,
       .is_deterministic = true,
       .is_pytorchs_library = true,
       .may_compile = false,
       .launches_in_parallel = true},
      {.name = "cudnn", .library = &CudaLibraries::cudnn, .is_pytorchs_library = true, .may_compile = false},
      {.name = kNativeBackend, .library = &CudaLibraries::nvrtc, .is_deterministic = true},
  };
  const auto* found = std::ranges::find(kOwn, backend, &Traits::name);
  return found != std::end(kOwn) ? *found : kOfAnyPlugin;
}

}  // namespace convrig::loader
