#include "core/tensor.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace convrig {

Tensor Tensor::at(void* memory) const {
  Tensor placed = *this;
  placed.data = memory;
  return placed;
}

Tensor Tensor::swapped() const {
  Tensor view = *this;
  std::swap(view.size[kOuter], view.size[kChannel]);
  std::swap(view.stride[kOuter], view.stride[kChannel]);
  return view;
}

Tensor Tensor::slice(int dimension, int64_t first, int64_t count, int64_t step) const {
  Tensor view = at(static_cast<char*>(data) + first * stride[dimension] * size_of(element));
  view.size[dimension] = count;
  view.stride[dimension] *= step;
  return view;
}

Walk::Walk(const Tensor& tensor, const int64_t* other_strides) : elements(tensor.elements()) {
  std::array<int, kDimensions> order{};
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return tensor.stride[a] > tensor.stride[b]; });
  for (const int d : order) {
    if (tensor.size[d] == 1) continue;
    const bool merges = rank > 0 && own[rank - 1] == tensor.size[d] * tensor.stride[d] &&
                        other[rank - 1] == tensor.size[d] * other_strides[d];
    if (!merges) size[rank++] = 1;
    size[rank - 1] *= tensor.size[d];
    own[rank - 1] = tensor.stride[d];
    other[rank - 1] = other_strides[d];
  }
  if (rank == 0) size[rank++] = 1;
}

Walk Walk::logical(const Tensor& tensor) {
  int64_t strides[kDimensions];
  int64_t stride = 1;
  for (const int d : {kWidth, kHeight, kDepth, kChannel, kGroup, kOuter}) {
    strides[d] = stride;
    stride *= tensor.size[d];
  }
  return {tensor, strides};
}

}  // namespace convrig
