#pragma once

#include <type_traits>

// Compiles a function for each level of x86-64, and picks one at load time. What it calls must be inlined into it.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define CONVRIG_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#define CONVRIG_SUPPORTS(level) __builtin_cpu_supports(level)
#else
#define CONVRIG_VECTORISED
#define CONVRIG_SUPPORTS(level) false
#endif

namespace convrig::check {

template <typename Number, int kBytes>
using Vector [[gnu::vector_size(kBytes), gnu::may_alias]] = Number;

/// Calls `use` with a constant: the width of the registers that a CONVRIG_VECTORISED function has on this machine.
template <typename Use>
auto with_vector_bytes(const Use& use) {
  if (CONVRIG_SUPPORTS("x86-64-v4")) return use(std::integral_constant<int, 64>{});
  if (CONVRIG_SUPPORTS("x86-64-v3")) return use(std::integral_constant<int, 32>{});
  return use(std::integral_constant<int, 16>{});
}

}  // namespace convrig::check
