#include "harness/check/coverage_order.h"

#include <algorithm>
#include <numeric>

namespace convrig::check {
namespace {

// Longer than the tile of any kernel, whose last one is the usual place for a fault.
constexpr int64_t kEndLength = 500;

}  // namespace

CoverageOrder::CoverageOrder(const std::array<int64_t, 4>& sizes)
    : sizes_(sizes), total_(sizes[0] * sizes[1] * sizes[2] * sizes[3]) {
  // Leaps of the golden ratio spread most evenly, and one that shares no factor with the total visits every index.
  leap_ = static_cast<int64_t>(static_cast<double>(total_) * 0.618034);
  while (total_ > 0 && std::gcd(leap_, total_) != 1) ++leap_;
}

bool CoverageOrder::at_an_end(int64_t index) const { return index < kEndLength || index >= total_ - kEndLength; }

bool CoverageOrder::on_a_border(int64_t index) const {
  for (size_t axis = 3; axis > 0; --axis) {
    const int64_t position = index % sizes_[axis];
    if (sizes_[axis] > 1 && (position == 0 || position == sizes_[axis] - 1)) return true;
    index /= sizes_[axis];
  }
  return false;
}

void CoverageOrder::skip_to_rest() {
  if (phase_ != Phase::rest) visited_ = 0;
  phase_ = Phase::rest;
}

std::vector<int64_t> CoverageOrder::take(int64_t count) {
  std::vector<int64_t> indices;
  while (std::ssize(indices) < count) {
    if (visited_ == (phase_ == Phase::ends ? std::min(total_, 2 * kEndLength) : total_)) {
      if (phase_ == Phase::rest) break;
      phase_ = phase_ == Phase::ends ? Phase::borders : Phase::rest;
      visited_ = 0;
      continue;
    }
    const int64_t step = visited_++;
    if (phase_ == Phase::ends) {
      indices.push_back(step % 2 == 0 ? total_ - 1 - step / 2 : step / 2);
      continue;
    }
    if (phase_ == Phase::rest) position_ = (position_ + leap_) % total_;
    const int64_t index = phase_ == Phase::rest ? position_ : total_ - 1 - step;
    if (!at_an_end(index) && on_a_border(index) == (phase_ == Phase::borders)) indices.push_back(index);
  }
  dealt_ += std::ssize(indices);
  std::sort(indices.begin(), indices.end());
  return indices;
}

}  // namespace convrig::check
