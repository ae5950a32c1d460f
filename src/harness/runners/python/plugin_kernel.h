#pragma once

#include "harness/runners/python/kernel.h"
#include "harness/runners/python/plugin_file.h"

namespace convrig::runners::python {

/// A plug-in's function on one layer. Like a kernel in C, each sample runs on the data that the buffers hold, and
/// leaves its result there. It refers to itself, so it stays where it is made.
class FunctionKernel final : public trial::Kernel {
 public:
  FunctionKernel(KernelContext& context, const Layer& layer, PluginFile::Function function, Worker& worker,
                 Result& result);
  FunctionKernel(const FunctionKernel&) = delete;

  const check::Kernel& launcher() const override { return launcher_; }
  timing::Sample sample(const check::TestBuffers& buffers, timing::SamplingPhase phase) override;

  /// What the user should know of a kernel that passed: its use of the library, and changes that were undone.
  std::string remarks() const;

 private:
  Record request_for(std::string_view op, int calls) const;
  Record ask(Record request, const Operands& operands);
  timing::Sample take_sample(const Operands& operands);
  void try_capture(const Operands& operands);

  KernelContext& context_;
  const Layer& layer_;
  PluginFile::Function function_;
  Worker& worker_;
  Result& result_;
  check::Kernel launcher_;
  double latest_us_ = 0;
  int calls_ = 1;
  bool is_captured_ = false;
  std::string library_use_;
  std::string changed_;
};

}  // namespace convrig::runners::python
