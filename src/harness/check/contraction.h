#pragma once

#include "core/tensor.h"

namespace convrig::check {

/// Part of an index into a tensor: an offset, and the spatial position that it stands for.
struct Step {
  int64_t offset;
  int64_t position[3];
};

/// Every direction of a convolution, as one kind of matrix product per group:
///
///   result(p, q, s) = sum over r and t of  a(p, r, s * row_step + t * term_step + shift) * b(q, r, t)
///
/// s and t are spatial, and a is 0 outside its bounds. A *row* is a pair (p, s), a *column* a q, a *term* a pair (r,
/// t). Each tensor has the first of its two indices as kOuter and the second as kChannel.
struct Contraction {
  Tensor a;
  Tensor b;
  Tensor result;  ///< Only its sizes and strides matter.
  int64_t b_offset = 0;
  int64_t result_offset = 0;
  int64_t row_step[3] = {};
  int64_t term_step[3] = {};
  int64_t shift[3] = {};

  /// In the device's memory: the rows to compute, and the only terms in which b is not 0. Null for all.
  const int64_t* row_list = nullptr;
  const int64_t* term_list = nullptr;
  int64_t rows = 0;
  int64_t terms = 0;
  /// With a row list, sums are stored one after another from here. Without, each has its offset in the result.
  int64_t first_slot = 0;

  struct Row {
    Step in_a;
    int64_t in_result;
  };
  struct Term {
    Step in_a;
    int64_t in_b;
  };

  CONVRIG_ANYWHERE int64_t groups() const { return b.size[kGroup]; }
  CONVRIG_ANYWHERE int64_t columns() const { return b.size[kOuter]; }

  CONVRIG_ANYWHERE Row row(int64_t group, int64_t i) const {
    int64_t index = row_list != nullptr ? row_list[i] : i;
    Row found{{group * a.stride[kGroup], {}}, result_offset + group * result.stride[kGroup]};
    for (int axis = 2; axis >= 0; --axis) {
      const int64_t s = index % result.size[kDepth + axis];
      index /= result.size[kDepth + axis];
      found.in_a.position[axis] = s * row_step[axis] + shift[axis];
      found.in_a.offset += found.in_a.position[axis] * a.stride[kDepth + axis];
      found.in_result += s * result.stride[kDepth + axis];
    }
    found.in_a.offset += index * a.stride[kOuter];
    found.in_result += index * result.stride[kOuter];
    return found;
  }

  CONVRIG_ANYWHERE Term term(int64_t group, int64_t i) const {
    int64_t index = term_list != nullptr ? term_list[i] : i;
    Term found{{0, {}}, b_offset + group * b.stride[kGroup]};
    for (int axis = 2; axis >= 0; --axis) {
      const int64_t t = index % b.size[kDepth + axis];
      index /= b.size[kDepth + axis];
      found.in_a.position[axis] = t * term_step[axis];
      found.in_a.offset += found.in_a.position[axis] * a.stride[kDepth + axis];
      found.in_b += t * b.stride[kDepth + axis];
    }
    found.in_a.offset += index * a.stride[kChannel];
    found.in_b += index * b.stride[kChannel];
    return found;
  }

  /// Whether the two meet inside a, and not in its padding.
  CONVRIG_ANYWHERE bool meet(const Step& of_row, const Step& of_term) const {
    bool inside = true;
    for (int axis = 0; axis < 3; ++axis) {
      inside &= static_cast<uint64_t>(of_row.position[axis] + of_term.position[axis]) <
                static_cast<uint64_t>(a.size[kDepth + axis]);
    }
    return inside;
  }

  /// Where the sum of row `i` and `column` is stored, given its offset in the result.
  CONVRIG_ANYWHERE int64_t slot(int64_t group, int64_t i, int64_t column, int64_t offset) const {
    return row_list != nullptr ? first_slot + (group * rows + i) * columns() + column : offset;
  }
};

/// The reference's answer, in the device's memory.
struct Expected {
  double* sums = nullptr;
  /// The sum of each sum's squared terms. Null for data whose sums are exact in f32, which is then what they are made
  /// in.
  float* squares = nullptr;
  /// Where in the result each sum belongs. Null if all are there, in the result's order.
  int64_t* offsets = nullptr;
  int64_t count = 0;
  /// How far each output may be off beyond its one rounding, because of its epilogue. Null without one.
  float* slack = nullptr;
  double unit = 1;  ///< What one term is worth, on data of integers.
};

/// Sets the elements of b's listed terms, in every group and column.
struct TermFill {
  Tensor b;
  const int64_t* term_list;
  int64_t terms;

  CONVRIG_ANYWHERE int64_t elements() const { return b.size[kGroup] * b.size[kOuter] * terms; }

  /// The offset of the i-th such element, and an index that depends on no layout.
  CONVRIG_ANYWHERE Walk::Offsets at(int64_t i) const {
    const int64_t lanes = b.size[kGroup] * b.size[kOuter];
    const int64_t lane = i % lanes;
    int64_t index = term_list[i / lanes];
    Walk::Offsets found{lane / b.size[kOuter] * b.stride[kGroup] + lane % b.size[kOuter] * b.stride[kOuter],
                        index * lanes + lane};
    for (int d = kWidth; d >= kChannel; --d) {
      found.own += index % b.size[d] * b.stride[d];
      index /= b.size[d];
    }
    return found;
  }
};

}  // namespace convrig::check
