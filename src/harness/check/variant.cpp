#include "harness/check/variant.h"

#include <initializer_list>

namespace convrig::check {

void clear_patches(DeviceOps& ops, const Tensor& tensor, Zeros zeros) {
  const bool at_the_end = zeros == Zeros::last_patches;
  // Half of each dimension in `halved`, at one position of each in `single`.
  const auto clear = [&](std::initializer_list<Dimension> halved, std::initializer_list<Dimension> single) {
    Tensor patch = tensor;
    for (const Dimension d : halved) {
      const int64_t first_half = (tensor.size[d] + 1) / 2;
      const int64_t first = at_the_end ? tensor.size[d] / 2 : 0;
      patch = patch.slice(d, first, first_half);
    }
    for (const Dimension d : single) patch = patch.slice(d, at_the_end ? (tensor.size[d] - 1) / 3 : 0, 1);
    // Clearing more would leave little to tell by.
    if (2 * patch.elements() <= tensor.elements()) ops.fill(patch, {.keep = 0, .scale = 0});
  };
  clear({}, {kHeight});
  clear({}, {kWidth});
  clear({}, {kChannel, kGroup});
  clear({kDepth, kHeight, kWidth, kOuter}, {});
  clear({kChannel, kGroup, kOuter}, {});
  if (tensor.size[kOuter] > 2) clear({}, {kOuter});
}

}  // namespace convrig::check
