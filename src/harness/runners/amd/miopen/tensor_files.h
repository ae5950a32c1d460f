#pragma once

#include "core/operands.h"
#include "harness/runners/amd/program.h"
#include "support/temporary_folder.h"

namespace convrig::runners::amd {

/// The files through which one start of MIOpenDriver takes its inputs and gives its result. The dumps have fixed
/// names, so each start has a folder of its own.
class TensorFiles {
 public:
  /// Writes the inputs. `operands` are those of lowered(layer), in the host's memory. Throws a KernelFailure.
  TensorFiles(const Problem& layer, const Operands& operands);

  /// Makes a start read the inputs and dump its tensors.
  void add_to(Start& start) const;
  /// Puts the dumped result in its operand. Throws a KernelFailure unless the driver has shown that it ran on these
  /// very inputs, and the dump is whole.
  void read_result(const Output& output) const;

 private:
  std::vector<Role> input_roles() const;
  void read_dump(const char* name, const Tensor& into) const;

  TemporaryFolder folder_{"miopen"};
  Operands tensors_;  ///< By their roles in the layer.
  Role result_;
};

}  // namespace convrig::runners::amd
