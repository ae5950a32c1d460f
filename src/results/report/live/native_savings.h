#pragma once

#include "core/result.h"

namespace convrig::report {

/// What convrig's own kernels would save over cuDNN's best, weighted by count.
class NativeSavings {
 public:
  void add(const Outcome& outcome);
  /// None unless a native kernel is clearly the faster one on some problem. `where` is as in_variant() gives it.
  std::optional<std::string> sentence(std::string_view where) const;

 private:
  double cudnn_us_ = 0;
  double saved_us_ = 0;
  int64_t won_ = 0;
};

}  // namespace convrig::report
