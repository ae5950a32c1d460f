#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

namespace convrig::models {

/// The stream of np.random.seed(), which NumPy has frozen, bit for bit.
class NumpyRandom {
 public:
  static constexpr size_t kWords = 624;

  /// What np.random.get_state() holds.
  struct State {
    std::array<uint32_t, kWords> words{};
    size_t position = kWords;
    std::optional<double> spare_normal;
  };

  explicit NumpyRandom(uint32_t seed);
  explicit NumpyRandom(const State& state);

  /// rand().
  double uniform();
  /// randn().
  void fill_normal(std::span<double> values);
  /// randint(low, high + 1).
  int64_t integer(int64_t low, int64_t high);

 private:
  uint32_t next_word();
  void advance();
  void temper();

  State state_;
  std::array<uint32_t, kWords> tempered_{};
};

}  // namespace convrig::models
