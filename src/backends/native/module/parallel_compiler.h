#pragma once

#include <mutex>

#include "backends/native/module/compiler.h"

namespace convrig::backends::native {

/// The descriptor of the file in which lib/convrig/convrig-nvrtc leaves the machine code.
inline constexpr int kCodeDescriptor = 4;

/// NVRTC parses one program at a time in a process. So a thread that finds it busy compiles in a process of its own,
/// which lasts as long as the thread.
class ParallelCompiler {
 public:
  explicit ParallelCompiler(const Compiler& compiler) : compiler_(compiler) {}

  /// As Compiler::compile.
  std::string compile(const std::string& source, int capability) const;

 private:
  const Compiler& compiler_;
  mutable std::mutex busy_;
};

}  // namespace convrig::backends::native
