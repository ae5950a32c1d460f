#include "backends/native/plans/layer.h"

#include <algorithm>

#include "backends/support.h"

namespace convrig::native {
namespace {

// Half of an int's range, since a tile may reach past the end of its tensor.
constexpr int64_t kMostElements = int64_t{1} << 30;
// Of a filter's reach, a stride and a pad, so that their products with sizes stay in range too.
constexpr int64_t kMostReach = 4096;
constexpr int64_t kMostStemChannels = 4;
constexpr int64_t kWidestSmallGroup = 64;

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

Family family_of(const convrig_problem& problem) {
  const int64_t inputs = problem.c / problem.groups;
  const int64_t outputs = problem.k / problem.groups;
  if (inputs == 1 && outputs == 1) return Family::depthwise;
  if (problem.groups == 1 && inputs <= kMostStemChannels) return Family::stem;
  if (problem.groups > 1 && std::max(inputs, outputs) <= kWidestSmallGroup) return Family::grouped;
  if (inputs % 8 != 0 || outputs % 8 != 0) return Family::unaligned;
  const bool nchw = problem.x.layout == CONVRIG_NCHW || problem.y.layout == CONVRIG_NCHW;
  decline_if(problem.filter[1] * problem.filter[2] != 1 || !nchw, "aligned dense convolutions are left to cuDNN");
  return Family::pointwise;
}

}  // namespace

std::string_view name_of(Family family) {
  constexpr std::string_view kNames[] = {"stem", "depthwise", "grouped", "unaligned", "pointwise"};
  return kNames[static_cast<int>(family)];
}

Layer layer_of(const convrig_problem& problem) {
  const Family family = family_of(problem);
  const bool is_16_bit = problem.dtype == CONVRIG_F16 || problem.dtype == CONVRIG_BF16;
  const bool is_f32 = problem.dtype == CONVRIG_F32 || problem.dtype == CONVRIG_TF32;
  decline_if(!is_16_bit && !(is_f32 && family == Family::depthwise),
             "native kernels take bf16 and f16, and the depthwise ones f32 too");
  decline_if(problem.input[0] != 1 || problem.output[0] != 1 || problem.filter[0] != 1 || problem.pad_begin[0] != 0,
             "native kernels take 1D and 2D problems");
  decline_if(problem.groups > 1 && (problem.x.layout == CONVRIG_GNHWC || problem.y.layout == CONVRIG_GNHWC),
             "native kernels take NHWC and NCHW");
  decline_if(std::max({problem.x.elements, problem.w.elements, problem.y.elements}) > kMostElements,
             "native kernels take tensors of up to 2^30 elements");

  Layer layer{.family = family,
              .direction = problem.direction,
              .dtype = problem.dtype,
              .n = static_cast<int>(problem.n),
              .c = static_cast<int>(problem.c),
              .k = static_cast<int>(problem.k),
              .groups = static_cast<int>(problem.groups),
              .rows = extent_of(problem, 1),
              .cols = extent_of(problem, 2)};
  const int64_t down =
      (int64_t{layer.rows.taps} * layer.rows.dilation + layer.rows.pad + layer.rows.stride) * layer.cols.input;
  decline_if(down * layer.c > kMostElements / 4, "native kernels take windows that span up to 2^28 elements");
  layer.x_planar = problem.x.layout == CONVRIG_NCHW;
  layer.y_planar = problem.y.layout == CONVRIG_NCHW;
  decline_if(is_f32 && layer.x_planar != layer.y_planar,
             "in f32, native kernels take an input and an output of one layout");
  layer.w_planar = problem.w.layout == CONVRIG_NCHW && layer.taps() > 1;
  return layer;
}

}  // namespace convrig::native
