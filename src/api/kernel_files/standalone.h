#pragma once

#include "backends/native/plans/kernel_source.h"
#include "core/result.h"

namespace convrig::kernel_files {

/// How a kernel did beside the library's best, which is null if that has none.
struct Figures {
  const Result& own;
  const Result* library;

  /// "3.26 us, exact; 2.34x the speed of cudnn's best, eng28 (7.63 us)".
  std::string summary() const;
};

/// A name for a problem's file and function: "fwd_bf16_nhwc_n32_3to32_224x224_f3x3_s2_p1".
std::string identifier_of(const Problem& problem);

/// A whole .cu file that defines the functions `name` and `name`_workspace, and nothing else that a linker sees.
std::string standalone_source(const Problem& problem, const native::KernelSource& kernel, const std::string& name,
                              const std::optional<Figures>& figures);

}  // namespace convrig::kernel_files
