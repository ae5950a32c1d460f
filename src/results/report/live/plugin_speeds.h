#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/compare/baseline.h"

namespace convrig::report {

/// How each of the user's plug-ins fares against the library's best kernels, weighted by count.
class PluginSpeeds {
 public:
  void add(const Lineup& lineup, const Outcome& outcome);
  /// One for each plug-in that has a time beside the library's. `where` is as in_variant() gives it.
  std::vector<std::string> sentences(const Lineup& lineup, std::string_view where) const;

 private:
  std::map<std::string, PairedTimes> times_;
};

}  // namespace convrig::report
