#pragma once

#include <string_view>
#include <unordered_set>

#include "workloads/formats/read_context.h"

// What the readers of reports share.
namespace convrig::formats {

/// The end pad of a text that gives only `least`, the smallest that yields its output.
int64_t end_pad_for(const Axis& axis, int64_t least);
/// Validates the problem, and throws a Refusal unless its output has these sizes: n, k, and one for each axis.
void require_output(const Problem& problem, const std::vector<int64_t>& stated);
/// The integers of "2,3,4", with or without a last comma. Throws a Refusal that names `what`.
std::vector<int64_t> integers_between(std::string_view text, char separator, std::string_view what);

/// An error report repeats itself, so each of its problems counts once.
class DistinctProblems {
 public:
  explicit DistinctProblems(ReadContext& reading) : reading_(reading) {}

  /// Throws a Refusal.
  void add(Entry entry);

 private:
  ReadContext& reading_;
  std::unordered_set<Problem, ProblemHash> seen_;
};

}  // namespace convrig::formats
