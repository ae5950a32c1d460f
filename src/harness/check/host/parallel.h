#pragma once

#include <algorithm>
#include <cstdint>

namespace convrig::check {

/// Calls `work(begin, end)` on pieces of [0, count) of about `piece` each, on all threads if there are several.
template <typename Work>
void in_pieces(int64_t count, int64_t piece, const Work& work) {
  const int64_t pieces = (count + piece - 1) / piece;
#pragma omp parallel for schedule(static) if (pieces > 1)
  for (int64_t i = 0; i < pieces; ++i) work(i * piece, std::min(count, (i + 1) * piece));
}

/// Enough elements to be worth waking a thread for.
inline constexpr int64_t kPiece = 32 << 10;

}  // namespace convrig::check
