#include "backends/cudnn/integer_result.h"

namespace convrig::backends::cudnn {
namespace {

constexpr int kThreads = 256;
constexpr int kPerThread = 4;

__global__ void convert(float* data, int64_t count) {
  const int64_t first = static_cast<int64_t>(blockIdx.x) * kThreads * kPerThread + threadIdx.x;
  float values[kPerThread] = {};
  for (int i = 0; i < kPerThread; ++i) {
    if (first + i * kThreads < count) values[i] = data[first + i * kThreads];
  }
  for (int i = 0; i < kPerThread; ++i) {
    // A NaN would become 0, and hide an output that was never written.
    if (first + i * kThreads < count && !isnan(values[i]))
      data[first + i * kThreads] = __int_as_float(__float2int_rn(values[i]));
  }
}

}  // namespace

cudaError_t floats_to_integers(void* data, int64_t count, cudaStream_t stream) {
  constexpr int64_t kPerBlock = int64_t{kThreads} * kPerThread;
  const auto blocks = static_cast<unsigned>((count + kPerBlock - 1) / kPerBlock);
  convert<<<blocks, kThreads, 0, stream>>>(static_cast<float*>(data), count);
  return cudaGetLastError();
}

}  // namespace convrig::backends::cudnn
