#pragma once

#include "core/operands.h"
#include "support/record.h"

namespace convrig::runners::python {

/// A problem in the terms of PyTorch's convolution operator.
class Layer {
 public:
  /// Throws a Refusal for one that PyTorch or the checker cannot take.
  explicit Layer(const Problem& problem);
  static bool can_state(const Problem& problem);

  /// The problem as the checker sees it.
  const Problem& lowered() const { return lowered_; }
  /// The problem as the worker runs it.
  const Problem& stated() const { return stated_; }
  /// A request for a worker, with the sizes and layouts.
  Record request(std::string_view op) const;
  /// Adds where the lowered problem's tensors lie in a block.
  void add_offsets(Record& request, const Operands& operands, const char* block) const;

 private:
  Problem lowered_;
  Problem stated_;
};

}  // namespace convrig::runners::python
