#include "backends/cudnn/graph.h"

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
                     const std::vector<int64_t>& sizes, cudnnDataType_t type) {
  if (tensor.layout == CONVRIG_GNHWC) throw Failure(CONVRIG_UNSUPPORTED, "cuDNN has no gnhwc");
  constexpr int64_t kAlignment = 32;  // The most that PyTorch declares.
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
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

}  // namespace

Descriptor graph_of(const convrig_problem& p, IntegerResult integer_result, cudnnHandle_t handle) {
  const auto type = [&](convrig_direction written_by) {
    if (p.dtype != CONVRIG_I8 || p.direction != written_by) return type_of(p);
    return integer_result == IntegerResult::i32 ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT;
  };
  const OperationNames& names = kOperations[p.direction];
  const Descriptor operation =
      Descriptor(names.type)
          .set(names.x, {tensor_of(p, 'x', p.x, dimensions(p, {p.n, p.c}, p.input), type(CONVRIG_BWD_DATA))})
          .set(names.w,
               {tensor_of(p, 'w', p.w, dimensions(p, {p.k, p.c / p.groups}, p.filter), type(CONVRIG_BWD_WEIGHT))})
          .set(names.y, {tensor_of(p, 'y', p.y, dimensions(p, {p.n, p.k}, p.output), type(CONVRIG_FWD))})
          .set(names.convolution, {convolution_of(p)})
          .set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F)
          .set(names.beta, CUDNN_TYPE_FLOAT, 0.0F)
          .finalize();
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, {operation})
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle)
      .finalize();
}

Descriptor variant_pack_of(const convrig_buffers& buffers) {
  return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
      .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, std::vector<int64_t>{'x', 'w', 'y'})
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::vector{buffers.x, buffers.w, buffers.y})
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, buffers.workspace)
      .finalize();
}

}  // namespace convrig::backends::cudnn
