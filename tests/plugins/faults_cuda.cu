#include "faults.h"

namespace {

__global__ void convolve(faults::Job job) {
  const int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < faults::result_of(job.p).elements) faults::compute(job, i);
}

convrig_status launch(void*, void* handle, const convrig_problem* problem, const convrig_buffers* buffers,
                      convrig_text*) {
  const auto blocks = static_cast<unsigned>((faults::result_of(*problem).elements + 127) / 128);
  convolve<<<blocks, 128, 0, static_cast<cudaStream_t>(buffers->stream)>>>(
      static_cast<faults::Kernel*>(handle)->job(*problem, *buffers));
  return cudaGetLastError() == cudaSuccess ? CONVRIG_OK : CONVRIG_ERROR;
}

}  // namespace

const convrig_backend* convrig_plugin() {
  // Not for graphs, so that timing behind a gate is tested too.
  static const convrig_backend kBackend = faults::backend(CONVRIG_CUDA, CONVRIG_PARALLEL_BUILD, launch);
  return &kBackend;
}
