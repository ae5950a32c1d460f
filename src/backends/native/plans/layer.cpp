#include "backends/native/plans/layer.h"

#include <algorithm>

#include "backends/support.h"

namespace convrig::native {
namespace {

// Half of an int's range, since a tile may reach past the end of its tensor.
constexpr int64_t kMostElements = int64_t{1} << 30;
// Of a filter's reach, a stride and a pad, so that their products with sizes stay in range too.
constexpr int64_t kMostReach = 4096;

void decline_if(bool condition, const char* reason) {
  if (condition) throw backends::Failure(CONVRIG_UNSUPPORTED, reason);
}

Extent extent_of(const convrig_problem& problem, int axis) {
  const bool one_tap = problem.filter[axis] == 1;
  const int64_t dilation = one_tap ? 1 : problem.dilation[axis];
  decline_if(std::max({problem.filter[axis] * dilation, problem.stride[axis], problem.pad_begin[axis],
                       problem.pad_end[axis]}) > kMostReach,
             "native kernels take filters, strides and pads that reach up to 4096 pixels");
  return {static_cast<int>(problem.input[axis]),
          static_cast<int>(problem.output[axis]),
          static_cast<int>(problem.filter[axis]),
          static_cast<int>(problem.stride[axis]),
          static_cast<int>(dilation),
          static_cast<int>(problem.pad_begin[axis])};
}

}  // namespace

bool Layer::has_int_offsets() const {
  const int64_t window = (int64_t{rows.taps} * rows.dilation + rows.pad + rows.stride) * cols.input * c;
  return std::max({x_elements(), w_elements(), y_elements()}) <= kMostElements && window <= kMostElements / 4;
}

Layer layer_of(const convrig_problem& problem) {
  decline_if(problem.dtype != CONVRIG_F16 && problem.dtype != CONVRIG_BF16 && problem.dtype != CONVRIG_F32 &&
                 problem.dtype != CONVRIG_TF32,
             "native kernels take bf16 and f16, tf32, and depthwise layers in f32");
  decline_if(problem.groups > 1 && (problem.x.layout == CONVRIG_GNHWC || problem.y.layout == CONVRIG_GNHWC),
             "native kernels take NHWC and NCHW");
  decline_if(
      std::max({problem.x.elements / problem.c, problem.y.elements / problem.k, problem.w.elements}) > kMostElements,
      "native kernels take up to 2^30 weights, and 2^30 pixels in a batch");
  decline_if(problem.direction == CONVRIG_BWD_WEIGHT && problem.bias == CONVRIG_BIAS_ON_X,
             "native kernels make no bias gradient for a transposed layer");
  decline_if(problem.activation > CONVRIG_HARDSWISH, "native kernels do not know this activation");
  Layer layer{.direction = problem.direction,
              .dtype = problem.dtype,
              .n = static_cast<int>(problem.n),
              .c = static_cast<int>(problem.c),
              .k = static_cast<int>(problem.k),
              .groups = static_cast<int>(problem.groups),
              .rows = extent_of(problem, 1),
              .cols = extent_of(problem, 2),
              .x_planar = problem.x.layout == CONVRIG_NCHW,
              .y_planar = problem.y.layout == CONVRIG_NCHW,
              .depth = extent_of(problem, 0),
              .bias = problem.bias != CONVRIG_NO_BIAS,
              .residual = problem.residual != 0,
              .activation = problem.activation,
              .slope = problem.slope};
  layer.w_planar = problem.w.layout == CONVRIG_NCHW && layer.taps() > 1;
  return layer;
}

}  // namespace convrig::native
