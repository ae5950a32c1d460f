#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace convrig::runners::amd {

/// One instance at one split-K value.
struct CkTrial {
  /// The instance's name, then its split as printed, then " #2" if another trial has both the same.
  std::string kernel;
  double ms = 0;
  std::string failure;  ///< What a failed check said.
  /// A check comes after the time, so a trial has been checked only once the output has gone on to something else.
  bool is_over = false;
  int64_t splits = 1;                ///< The most that there can be, where the instance chose the number itself.
  std::map<size_t, size_t> tensors;  ///< The numbers that tensor_line gave, by role.
};

struct CkReport {
  std::vector<CkTrial> trials;
  /// Each instance that declined the problem, at any split-K value.
  std::vector<std::string> declined;
  bool is_complete = false;
  bool has_unassigned_failure = false;
};

/// A line to stand for a printed tensor, which is kept elsewhere under this number.
std::string tensor_line(size_t role, size_t number);

/// Reads ckProfiler's stdout and stderr, interleaved and without colours. Unknown lines are skipped.
CkReport read_ck_output(const std::vector<std::string>& lines);

}  // namespace convrig::runners::amd
