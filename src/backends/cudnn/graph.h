#pragma once

#include <convrig/plugin.h>

#include "backends/cudnn/library.h"

namespace convrig::backends::cudnn {

/// The finalised operation graph of one convolution.
Descriptor graph_of(const convrig_problem& problem, cudnnHandle_t handle);
/// The buffers, for any plan of such a graph.
Descriptor variant_pack_of(const convrig_buffers& buffers);

}  // namespace convrig::backends::cudnn
