#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "workloads/formats/read_context.h"

namespace convrig::formats {

/// Counts the calls in a log or trace, and keeps each problem's median time: a first call may include a search.
class CallTally {
 public:
  /// The position of the entry's problem. The first entry of each problem stands, without its count.
  size_t position_of(Entry entry);
  /// One call. A time of 0 is unknown.
  void count(size_t position, double time_us = 0, std::string_view kernel = {}, bool covers_both_gradients = false);
  bool empty() const { return rows_.empty(); }

  /// The problems that were called, in order of first appearance.
  std::vector<Entry> take_entries();
  void add_to(ReadContext& reading);

 private:
  struct Sample {
    double time_us;
    const std::string* kernel;
  };
  /// Every `step`-th call, so that memory does not grow with the calls.
  struct Samples {
    std::vector<Sample> kept;
    int64_t seen = 0;
    int64_t step = 1;
  };
  struct Row {
    Entry entry;
    std::array<Samples, 2> samples;  ///< Of calls that did this problem alone, and of those that did both gradients.
    const std::string* last_kernel = nullptr;
  };

  std::vector<Row> rows_;
  std::unordered_map<Problem, size_t, ProblemHash> positions_;
  std::set<std::string, std::less<>> kernels_;
};

}  // namespace convrig::formats
