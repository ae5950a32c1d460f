#pragma once

#include <unordered_map>

#include "backends/onednn/implementations.h"

namespace convrig::backends::onednn {

/// An implementation, between the reorders that take it from the problem's buffers and back to them.
class Kernel {
 public:
  Kernel(const convrig_problem& problem, const Implementation& implementation, const dnnl::engine& engine);

  size_t workspace() const { return workspace_; }
  void launch(const convrig_buffers& buffers);

 private:
  struct Step {
    dnnl::primitive primitive;
    std::unordered_map<int, dnnl::memory> arguments;
  };

  dnnl::memory in_workspace(const dnnl::memory::desc& description, const dnnl::engine& engine);
  void bind(const convrig_buffers& buffers);

  dnnl::stream stream_;  ///< Its own, so that threads can launch different kernels at once.
  std::vector<Step> steps_;
  std::array<dnnl::memory, 3> plain_;
  dnnl::memory bias_;
  dnnl::memory residual_;
  std::vector<std::pair<dnnl::memory, size_t>> workspace_offsets_;
  size_t workspace_ = 0;
  std::array<void*, 6> bound_{};
};

}  // namespace convrig::backends::onednn
