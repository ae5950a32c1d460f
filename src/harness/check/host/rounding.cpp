#include "harness/check/host/rounding.h"

#include <cfenv>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace convrig::check {
namespace {

bool rounds_to_nearest() {
#ifdef __SSE__
  // The vector unit has a mode of its own, which fegetround does not read.
  if (_MM_GET_ROUNDING_MODE() != _MM_ROUND_NEAREST) return false;
#endif
  return std::fegetround() == FE_TONEAREST;
}

}  // namespace

bool restore_rounding(bool all_threads) {
  bool was_changed = false;
#pragma omp parallel if (all_threads) reduction(|| : was_changed)
  {
    was_changed = !rounds_to_nearest();
    std::fesetround(FE_TONEAREST);
  }
  return was_changed;
}

}  // namespace convrig::check
