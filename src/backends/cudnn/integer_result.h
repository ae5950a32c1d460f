#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace convrig::backends::cudnn {

/// Turns `count` floats that hold whole numbers into int32_t, in place and on the stream.
cudaError_t floats_to_integers(void* data, int64_t count, cudaStream_t stream);

}  // namespace convrig::backends::cudnn
