#pragma once

#include <map>
#include <string>

#include "core/result.h"

namespace convrig::report {

/// Finds the back ends that declined every problem. Beside one that took them, nothing else would show that.
class Participation {
 public:
  void add(const Outcome& outcome);
  /// For each such back end, a sentence that says so and gives its first reason.
  std::map<std::string, std::string> idle() const;

 private:
  struct Tally {
    int64_t problems = 0;
    bool took_any = false;
    std::string first_reason;
  };
  std::map<std::string, Tally> backends_;
};

}  // namespace convrig::report
