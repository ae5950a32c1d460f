#pragma once

#include "core/scalar.h"

namespace convrig {

/// A tensor's dimensions. x is (group, n, c, ...), w is (group, k, c, ...) and y is (group, n, k, ...), with channels
/// counted within the group. There are always three spatial axes.
enum Dimension { kGroup, kOuter, kChannel, kDepth, kHeight, kWidth, kDimensions };

/// A view of memory that it does not own. Strides are in elements.
struct Tensor {
  void* data = nullptr;
  ScalarType element = ScalarType::f32;
  int64_t size[kDimensions] = {};
  int64_t stride[kDimensions] = {};

  int64_t elements() const { return size[0] * size[1] * size[2] * size[3] * size[4] * size[5]; }
  int64_t bytes() const { return elements() * size_of(element); }
  Tensor at(void* memory) const;
  /// With the outer and channel dimensions exchanged.
  Tensor swapped() const;
  /// `count` positions along one dimension, from `first`, `step` apart.
  Tensor slice(int dimension, int64_t first, int64_t count, int64_t step = 1) const;
};

/// Visits a tensor's elements in the order of its memory, with a second offset that follows other strides.
/// Neighbouring dimensions are merged where both allow it, and the last is the fastest.
struct Walk {
  struct Offsets {
    int64_t own;
    int64_t other;
  };

  Walk(const Tensor& tensor, const int64_t* other_strides);
  /// The second offset is the logical index: the element's position in the order outer, group, channel, axes.
  static Walk logical(const Tensor& tensor);

  CONVRIG_ANYWHERE Offsets at(int64_t position) const {
    Offsets offsets{0, 0};
    for (int i = rank - 1; i > 0; --i) {
      const int64_t rest = position / size[i];
      offsets.own += (position - rest * size[i]) * own[i];
      offsets.other += (position - rest * size[i]) * other[i];
      position = rest;
    }
    return {offsets.own + position * own[0], offsets.other + position * other[0]};
  }

  int rank = 0;
  int64_t elements = 0;
  int64_t size[kDimensions] = {};
  int64_t own[kDimensions] = {};
  int64_t other[kDimensions] = {};
};

}  // namespace convrig
