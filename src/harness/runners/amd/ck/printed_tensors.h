#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/operands.h"
#include "harness/runners/amd/ck/output.h"

namespace convrig::runners::amd {

/// Whether ckProfiler's integers, -5 to 4, suit a check of this problem, as ckProfiler states it.
bool integers_fit(const Problem& stated);
/// Whether the tensors are worth printing: that is done anew after every instance.
bool is_small_enough_to_print(const Problem& stated);

/// The tensors that ckProfiler prints after each check, and what convrig's reference says of them.
class PrintedTensors {
 public:
  explicit PrintedTensors(const Problem& stated) : problem_(lowered(stated)) {}

  /// Takes the values out of a tensor's line, and leaves a line by which read_ck_output gives them to their trial.
  void sift(std::string& line);
  /// Where the trial's result is wrong, or an empty text if it is right. Nothing if its tensors were not printed.
  /// Throws a KernelFailure if only a part was.
  std::optional<std::string> fault_of(const CkTrial& trial) const;

 private:
  Problem problem_;
  /// Each text once: the inputs are the same after every instance, and so are most results.
  std::vector<std::string> texts_;
};

}  // namespace convrig::runners::amd
