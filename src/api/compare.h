#pragma once

#include <memory>

#include "results/compare/comparison.h"

namespace convrig::api {

struct CompareRequest {
  std::string a;
  std::string b;
  std::vector<std::string> only_a;
  std::vector<std::string> only_b;
  report::CompareOptions options;
};

/// The comparisons point into the runs, so this may be moved but not copied.
struct Compared {
  std::unique_ptr<const std::vector<report::Run>> a, b;
  std::vector<report::Comparison> comparisons;
};

Compared compare(const CompareRequest& request, Messages& messages);

}  // namespace convrig::api
