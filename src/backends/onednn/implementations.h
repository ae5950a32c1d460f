#pragma once

#include <convrig/plugin.h>
#include <oneapi/dnnl/dnnl.hpp>

#include <array>
#include <string>
#include <vector>

namespace convrig::backends::onednn {

/// Of x, w and y.
using Descriptions = std::array<dnnl::memory::desc, 3>;

/// The tensors as they lie in the problem's buffers.
Descriptions plain_descriptions(const convrig_problem& problem);

/// Of the bias or its gradient; empty if the problem has none.
dnnl::memory::desc bias_description(const convrig_problem& problem);

/// One of oneDNN's implementations, in the layouts that it asked for.
struct Implementation {
  std::string name;
  std::string ran_as;  ///< The activations' layout, if it is not the problem's.
  bool is_reference = false;
  dnnl::handle<dnnl_primitive_desc_t> description;
  Descriptions tensors;
  dnnl::memory::desc scratchpad;
};

/// Every implementation, on the problem's own activations and on those that it prefers; oneDNN's own choice first.
std::vector<Implementation> implementations_of(const convrig_problem& problem, const dnnl::engine& engine);

}  // namespace convrig::backends::onednn
