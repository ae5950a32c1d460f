// A direct forward convolution on an NVIDIA GPU, as a convrig plug-in.
//
//   nvcc -O2 -arch=native -shared -Xcompiler -fPIC -I PREFIX/include direct_cuda.cu -o direct_cuda.so
//   convrig run resnet18 --plugin ./direct_cuda.so
#include <convrig/plugin.h>

#include <cstdio>

// A thread for each output. The problem's arrays hold depth, height and width.
__global__ void direct(convrig_problem p, const float* x, const float* w, float* y) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= p.y.elements) return;
  const int64_t k = i % p.k, pixel = i / p.k, row = pixel / p.output[2], channels = p.c / p.groups;
  x += row / p.output[1] * p.x.outer_stride + k / (p.k / p.groups) * channels;
  w += k * p.w.outer_stride;
  float sum = 0;
  for (int64_t r = 0; r < p.filter[1]; ++r) {
    for (int64_t s = 0; s < p.filter[2]; ++s, w += channels) {
      const int64_t ih = row % p.output[1] * p.stride[1] + r * p.dilation[1] - p.pad_begin[1];
      const int64_t iw = pixel % p.output[2] * p.stride[2] + s * p.dilation[2] - p.pad_begin[2];
      if (ih < 0 || ih >= p.input[1] || iw < 0 || iw >= p.input[2]) continue;
      for (int64_t c = 0; c < channels; ++c) sum += x[(ih * p.input[2] + iw) * p.c + c] * w[c];
    }
  }
  y[i] = sum;
}

// convrig converts other layouts and dtypes to the one that is listed here, and counts that in the time.
static convrig_status list(void*, const convrig_problem* p, convrig_listing* listing, convrig_text* why) {
  const bool is_nhwc = p->x.layout == CONVRIG_NHWC && p->w.layout == CONVRIG_NHWC && p->y.layout == CONVRIG_NHWC;
  if (p->direction != CONVRIG_FWD || p->dtype != CONVRIG_F32 || p->rank != 2 || !is_nhwc) {
    std::snprintf(why->text, sizeof why->text, "only the 2D forward pass, in f32 and nhwc");
    return CONVRIG_UNSUPPORTED;
  }
  listing->add(listing, "direct", nullptr, 0);
  return CONVRIG_OK;
}

// It only queues work on convrig's stream, so it may be timed in a CUDA graph.
static convrig_status launch(void*, void*, const convrig_problem* p, const convrig_buffers* b, convrig_text* why) {
  constexpr int kThreads = 256;
  direct<<<(p->y.elements + kThreads - 1) / kThreads, kThreads, 0, static_cast<cudaStream_t>(b->stream)>>>(
      *p, static_cast<const float*>(b->x), static_cast<const float*>(b->w), static_cast<float*>(b->y));
  const cudaError_t status = cudaGetLastError();
  if (status != cudaSuccess) std::snprintf(why->text, sizeof why->text, "%s", cudaGetErrorString(status));
  return status == cudaSuccess ? CONVRIG_OK : CONVRIG_ERROR;
}

const convrig_backend* convrig_plugin() {
  static const convrig_backend backend{
      sizeof backend, CONVRIG_PLUGIN_VERSION, "example", CONVRIG_CUDA, CONVRIG_GRAPH_CAPTURE, list, launch};
  return &backend;
}
