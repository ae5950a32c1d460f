// The normal values of NumPy's frozen stream: Marsaglia's polar method on a Mersenne Twister. NumPy takes a word and a
// point at a time. Here each step runs over a whole block, which vectorises and leaves no branch to guess.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace {

constexpr size_t kWords = 624;
constexpr size_t kLag = 397;
constexpr size_t kWordsOfPoint = 4;
constexpr size_t kMostPoints = kWords / kWordsOfPoint;

// As RandomState.get_state() gives it.
struct Twister {
  uint32_t words[kWords];
  uint32_t position;
};

uint32_t twisted(uint32_t high, uint32_t low, uint32_t lagged) {
  const uint32_t joined = (high & 0x80000000U) | (low & 0x7fffffffU);
  return lagged ^ (joined >> 1) ^ (-(joined & 1) & 0x9908b0dfU);
}

void advance(Twister& twister) {
  uint32_t* words = twister.words;
  for (size_t i = 0; i < kWords - kLag; ++i) words[i] = twisted(words[i], words[i + 1], words[i + kLag]);
  for (size_t i = kWords - kLag; i < kWords - 1; ++i)
    words[i] = twisted(words[i], words[i + 1], words[i + kLag - kWords]);
  words[kWords - 1] = twisted(words[kWords - 1], words[0], words[kLag - 1]);
  twister.position = 0;
}

uint32_t tempered(uint32_t word) {
  word ^= word >> 11;
  word ^= (word << 7) & 0x9d2c5680U;
  word ^= (word << 15) & 0xefc60000U;
  return word ^ (word >> 18);
}

void take_words(Twister& twister, uint32_t* taken, size_t count) {
  while (count > 0) {
    if (twister.position >= kWords) advance(twister);
    const size_t some = std::min(count, kWords - twister.position);
    taken = std::transform(twister.words + twister.position, twister.words + twister.position + some, taken, tempered);
    twister.position += static_cast<uint32_t>(some);
    count -= some;
  }
}

// 2 * random_sample() - 1. Every step is exact, and signed words convert in vectors.
double coordinate(uint32_t high, uint32_t low) {
  return (static_cast<int32_t>(high >> 5) * 0x1p26 + static_cast<int32_t>(low >> 6)) * 0x1p-52 - 1.0;
}

// Tries so many points, and writes two values for each that lies inside the circle. Returns how many did.
size_t try_points(Twister& twister, double* values, size_t tried) {
  uint32_t words[kWords];
  double coordinates[2 * kMostPoints];
  double squares[kMostPoints];
  double logarithms[kMostPoints];
  take_words(twister, words, tried * kWordsOfPoint);
  for (size_t i = 0; i < 2 * tried; ++i) coordinates[i] = coordinate(words[2 * i], words[2 * i + 1]);
  size_t kept = 0;
  for (size_t i = 0; i < tried; ++i) {
    const double x = coordinates[2 * i];
    const double y = coordinates[2 * i + 1];
    const double square = x * x + y * y;
    values[2 * kept] = y;
    values[2 * kept + 1] = x;
    squares[kept] = square;
    kept += static_cast<size_t>(square < 1.0) & static_cast<size_t>(square > 0.0);
  }
  for (size_t i = 0; i < kept; ++i) logarithms[i] = std::log(squares[i]);
  for (size_t i = 0; i < kept; ++i) {
    const double scale = std::sqrt(-2.0 * logarithms[i] / squares[i]);
    values[2 * i] *= scale;
    values[2 * i + 1] *= scale;
  }
  return kept;
}

}  // namespace

/// Writes 2 * `pairs` values. No more points are tried than are still needed, so the state ends where NumPy's would.
extern "C" [[gnu::visibility("default")]] void convrig_fill_normals(void* state, double* values, size_t pairs) {
  for (size_t done = 0; done < pairs;)
    done += try_points(*static_cast<Twister*>(state), values + 2 * done, std::min(kMostPoints, pairs - done));
}
