#include "backends/cudnn/graph.h"

#include <optional>

#include "backends/support.h"

namespace convrig::backends::cudnn {
namespace {

struct OperationNames {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t x, w, y, convolution, alpha, beta;
};
// By direction.
constexpr OperationNames kOperations[] = {
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA}};

cudnnDataType_t type_of(const convrig_problem& problem) {
  switch (problem.dtype) {
    case CONVRIG_F32:
    case CONVRIG_TF32:
      return CUDNN_DATA_FLOAT;
    case CONVRIG_F16:
      return CUDNN_DATA_HALF;
    case CONVRIG_BF16:
      return CUDNN_DATA_BFLOAT16;
    case CONVRIG_I8:
      return CUDNN_DATA_INT8;
  }
  throw Failure(CONVRIG_UNSUPPORTED, "the dtype is unknown to this back end");
}

// cuDNN's dimensions are always outer, channel, axes; the strides alone give the layout.
Descriptor tensor_of(const convrig_problem& problem, int64_t id, const convrig_tensor& tensor,
                     const std::vector<int64_t>& sizes, cudnnDataType_t type, bool is_virtual = false) {
  if (tensor.layout == CONVRIG_GNHWC) throw Failure(CONVRIG_UNSUPPORTED, "cuDNN has no gnhwc");
  constexpr int64_t kAlignment = 32;  // The most that PyTorch declares.
  Descriptor described(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  if (is_virtual) described.set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, true);
  return described.set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, kAlignment)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, sizes)
      .set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64,
           dimensions(problem, {tensor.outer_stride, tensor.channel_stride}, tensor.axis_stride))
      .finalize();
}

Descriptor convolution_of(const convrig_problem& p) {
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
           p.dtype == CONVRIG_I8 ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, int64_t{p.rank})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, dimensions(p, {}, p.pad_begin))
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, dimensions(p, {}, p.pad_end))
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, dimensions(p, {}, p.dilation))
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, dimensions(p, {}, p.stride))
      .finalize();
}

// A pointwise operation that follows the convolution, with its second input if it has one.
struct Pointwise {
  Descriptor operation;
  std::optional<Descriptor> addend;
};

Descriptor pointwise_of(cudnnPointwiseMode_t mode, const convrig_problem& p) {
  Descriptor pointwise(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  pointwise.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  // ReLU drops a NaN unless it is told not to, and the only way to tell it is deprecated.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  if (mode == CUDNN_POINTWISE_RELU_FWD)
    pointwise.set(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_TYPE_NAN_PROPOGATION, CUDNN_PROPAGATE_NAN);
#pragma GCC diagnostic pop
  if (mode == CUDNN_POINTWISE_RELU_FWD && p.activation == CONVRIG_RELU6)
    pointwise.set(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, CUDNN_TYPE_FLOAT, 6.0F);
  if (mode == CUDNN_POINTWISE_RELU_FWD && p.activation == CONVRIG_LEAKY_RELU)
    pointwise.set(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, CUDNN_TYPE_DOUBLE, double{p.slope});
  return pointwise.finalize();
}

// In the order that cuDNN's precompiled engines match: the residual, the bias, the activation.
std::vector<Pointwise> epilogue_of(const convrig_problem& p) {
  if (!has_epilogue(p)) return {};
  if (p.direction != CONVRIG_FWD || p.activation > CONVRIG_GELU)
    throw Failure(CONVRIG_UNSUPPORTED, "this back end fuses only forward passes, and no hardswish");
  std::vector<Pointwise> steps;
  if (p.residual != 0) {
    steps.push_back({pointwise_of(CUDNN_POINTWISE_ADD, p),
                     tensor_of(p, 'z', p.y, dimensions(p, {p.n, p.k}, p.output), type_of(p))});
  }
  if (p.bias != CONVRIG_NO_BIAS) {
    constexpr int64_t kOnes[] = {1, 1, 1};
    const int64_t step = p.y.layout == CONVRIG_NCHW ? 1 : p.k;
    const convrig_tensor bias{p.y.layout, p.k, 0, p.k, 1, {step, step, step}};
    steps.push_back(
        {pointwise_of(CUDNN_POINTWISE_ADD, p), tensor_of(p, 'b', bias, dimensions(p, {1, p.k}, kOnes), type_of(p))});
  }
  if (p.activation != CONVRIG_NO_ACTIVATION) {
    steps.push_back({pointwise_of(p.activation == CONVRIG_SILU   ? CUDNN_POINTWISE_SWISH_FWD
                                  : p.activation == CONVRIG_GELU ? CUDNN_POINTWISE_GELU_FWD
                                                                 : CUDNN_POINTWISE_RELU_FWD,
                                  p)});
  }
  return steps;
}

Descriptor operation_of(const Pointwise& step, const Descriptor& from, const Descriptor& to) {
  Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {step.operation})
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, {from})
      .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {to})
      .set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, CUDNN_TYPE_FLOAT, 1.0F)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, CUDNN_TYPE_FLOAT, 1.0F);
  if (step.addend) operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, {*step.addend});
  return operation.finalize();
}

}  // namespace

Descriptor graph_of(const convrig_problem& p, IntegerResult integer_result, cudnnHandle_t handle) {
  const auto type = [&](convrig_direction written_by) {
    if (p.dtype != CONVRIG_I8 || p.direction != written_by) return type_of(p);
    return integer_result == IntegerResult::i32 ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT;
  };
  const OperationNames& names = kOperations[p.direction];
  const std::vector<Pointwise> epilogue = epilogue_of(p);
  // The output of each operation. All but the last are virtual.
  std::vector<Descriptor> outputs;
  for (size_t i = 0; i <= epilogue.size(); ++i) {
    const bool is_last = i == epilogue.size();
    outputs.push_back(tensor_of(p, is_last ? 'y' : '0' + static_cast<int64_t>(i), p.y,
                                dimensions(p, {p.n, p.k}, p.output), is_last ? type(CONVRIG_FWD) : CUDNN_DATA_FLOAT,
                                !is_last));
  }
  const Descriptor convolution =
      Descriptor(names.type)
          .set(names.x, {tensor_of(p, 'x', p.x, dimensions(p, {p.n, p.c}, p.input), type(CONVRIG_BWD_DATA))})
          .set(names.w,
               {tensor_of(p, 'w', p.w, dimensions(p, {p.k, p.c / p.groups}, p.filter), type(CONVRIG_BWD_WEIGHT))})
          .set(names.y, {outputs.front()})
          .set(names.convolution, {convolution_of(p)})
          .set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F)
          .set(names.beta, CUDNN_TYPE_FLOAT, 0.0F)
          .finalize();
  std::vector operations{convolution};
  for (size_t i = 0; i < epilogue.size(); ++i)
    operations.push_back(operation_of(epilogue[i], outputs[i], outputs[i + 1]));
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations)
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle)
      .finalize();
}

Descriptor variant_pack_of(const convrig_buffers& buffers) {
  std::vector<int64_t> ids{'x', 'w', 'y'};
  std::vector pointers{buffers.x, buffers.w, buffers.y};
  for (const auto& [id, pointer] : {std::pair('b', buffers.bias), std::pair('z', buffers.residual)}) {
    if (pointer == nullptr) continue;
    ids.push_back(id);
    pointers.push_back(pointer);
  }
  return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
      .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids)
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers)
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, buffers.workspace)
      .finalize();
}

}  // namespace convrig::backends::cudnn
