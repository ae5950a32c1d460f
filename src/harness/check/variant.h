#pragma once

#include <vector>

#include "core/operands.h"
#include "harness/check/device_ops.h"

namespace convrig::check {

/// Where the inputs are 0. Patches are rows, columns, tiles, channels and scattered values, in both inputs.
enum class Zeros { none, last_patches, first_patches, all_of_a, all_of_b };

/// A change to the dense integers, for a probe. Its sums stay exact in f32.
struct Variant {
  /// Powers of two with a sign.
  float scale_of_a = 1;
  float scale_of_b = 1;
  /// The scales go to the ends of the dtype's range, so none is added for the sake of an activation.
  bool is_extreme = false;
  Zeros zeros = Zeros::none;

  /// A NaN or an infinity, which is put at these offsets of one input once the reference has been made.
  float nonfinite = 0;
  Role nonfinite_in = kX;
  std::vector<int64_t> nonfinite_at;
};

/// Clears one input's patches of whole rows, tiles and channels. b is given as b_by_term gives it.
void clear_patches(DeviceOps& ops, const Tensor& tensor, Zeros zeros);

}  // namespace convrig::check
