#include "models/samples/numpy_random.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

// The Mersenne Twister is written out since std::mt19937 can be given a position only through text, and works a word at
// a time where whole blocks are twice as fast.
namespace convrig::models {

NumpyRandom::NumpyRandom(uint32_t seed) {
  for (uint32_t i = 0; i < kWords; ++i) {
    state_.words[i] = seed;
    seed = 1812433253U * (seed ^ (seed >> 30)) + i + 1;
  }
}

NumpyRandom::NumpyRandom(const State& state) : state_(state) { temper(); }

void NumpyRandom::advance() {
  constexpr size_t kLag = 397;
  auto& words = state_.words;
  const auto twisted = [](uint32_t high, uint32_t low, uint32_t lagged) {
    const uint32_t joined = (high & 0x80000000U) | (low & 0x7fffffffU);
    return lagged ^ (joined >> 1) ^ (-(joined & 1) & 0x9908b0dfU);
  };
  for (size_t i = 0; i < kWords - kLag; ++i) words[i] = twisted(words[i], words[i + 1], words[i + kLag]);
  for (size_t i = kWords - kLag; i < kWords - 1; ++i) {
    words[i] = twisted(words[i], words[i + 1], words[i + kLag - kWords]);
  }
  words[kWords - 1] = twisted(words[kWords - 1], words[0], words[kLag - 1]);
  state_.position = 0;
  temper();
}

void NumpyRandom::temper() {
  for (size_t i = 0; i < kWords; ++i) {
    uint32_t word = state_.words[i];
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c5680U;
    word ^= (word << 15) & 0xefc60000U;
    tempered_[i] = word ^ (word >> 18);
  }
}

inline uint32_t NumpyRandom::next_word() {
  if (state_.position >= kWords) [[unlikely]] {
    advance();
  }
  return tempered_[state_.position++];
}

double NumpyRandom::uniform() {
  const int64_t high = next_word() >> 5;
  const int64_t low = next_word() >> 6;
  return static_cast<double>(high << 26 | low) * 0x1p-53;
}

// Marsaglia's polar method. Points are gathered first and scaled afterwards, which leaves neither loop a branch to
// guess.
void NumpyRandom::fill_normal(std::span<double> values) {
  constexpr size_t kBatch = 256;
  size_t filled = 0;
  const auto give = [&](double value) {
    if (filled < values.size()) {
      values[filled++] = value;
    } else {
      state_.spare_normal = value;
    }
  };
  if (const std::optional<double> spare = std::exchange(state_.spare_normal, std::nullopt)) give(*spare);
  struct Point {
    double x, y, square;
  } points[kBatch];
  while (filled < values.size()) {
    const size_t wanted = std::min(kBatch, (values.size() - filled + 1) / 2);
    for (size_t found = 0; found < wanted;) {
      const double x = 2.0 * uniform() - 1.0;
      const double y = 2.0 * uniform() - 1.0;
      const double square = x * x + y * y;
      points[found] = {x, y, square};
      found += static_cast<size_t>(square < 1.0) & static_cast<size_t>(square > 0.0);
    }
    for (size_t i = 0; i < wanted; ++i) {
      const double scale = std::sqrt(-2.0 * std::log(points[i].square) / points[i].square);
      give(scale * points[i].y);
      give(scale * points[i].x);
    }
  }
}

int64_t NumpyRandom::integer(int64_t low, int64_t high) {
  const uint64_t range = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  if (range == 0) return low;
  const uint64_t mask = UINT64_MAX >> std::countl_zero(range);
  for (;;) {
    uint64_t drawn = next_word();
    if (range > UINT32_MAX) drawn = drawn << 32 | next_word();
    if ((drawn & mask) <= range) return static_cast<int64_t>(static_cast<uint64_t>(low) + (drawn & mask));
  }
}

}  // namespace convrig::models
