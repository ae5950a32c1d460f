#pragma once

// Compiles a function for each level of x86-64, and picks one at load time. What it calls must be inlined into it.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define CONVRIG_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define CONVRIG_VECTORISED
#endif
