#pragma once

#include <convrig/plugin.h>

#include "backends/cudnn/library.h"

namespace convrig::backends::cudnn {

/// The type in which a graph of i8 inputs writes its i32 sums.
enum class IntegerResult { i32, f32 };

/// The finalised operation graph of one convolution.
Descriptor graph_of(const convrig_problem& problem, IntegerResult integer_result, cudnnHandle_t handle);
/// The buffers, for any plan of such a graph.
Descriptor variant_pack_of(const convrig_buffers& buffers);

}  // namespace convrig::backends::cudnn
