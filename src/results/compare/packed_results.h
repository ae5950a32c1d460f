#pragma once

#include <string>
#include <vector>

#include "core/result.h"

namespace convrig::report {

/// One problem's results in a third of the memory. They lose their device and library, which their run has.
class PackedResults {
 public:
  void add(const Result& result);
  /// Gives back spare room, once no more are expected.
  void shrink() { bytes_.shrink_to_fit(); }
  /// Replaces `results`. Given the same vector each time, it seldom has to allocate.
  void unpack(std::vector<Result>& results) const;

 private:
  std::string bytes_;
  size_t count_ = 0;
};

}  // namespace convrig::report
