#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace convrig::check {

/// Deals out the indices of an (outer, depth, height, width) box, each once, in the order in which faults are likely:
/// the two ends, then the spatial borders from the last outer index back, then the rest, spread evenly.
class CoverageOrder {
 public:
  explicit CoverageOrder(const std::array<int64_t, 4>& sizes);

  int64_t total() const { return total_; }
  int64_t dealt() const { return dealt_; }
  bool borders_done() const { return phase_ == Phase::rest || dealt_ == total_; }

  /// Up to `count` more, in ascending order.
  std::vector<int64_t> take(int64_t count);
  /// Leaves out whatever remains of the borders.
  void skip_to_rest();

 private:
  enum class Phase { ends, borders, rest };

  bool at_an_end(int64_t index) const;
  bool on_a_border(int64_t index) const;

  std::array<int64_t, 4> sizes_;
  int64_t total_;
  int64_t leap_;
  Phase phase_ = Phase::ends;
  int64_t visited_ = 0;
  int64_t position_ = 0;
  int64_t dealt_ = 0;
};

}  // namespace convrig::check
