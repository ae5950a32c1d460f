#pragma once

#include "models/results/model_result.h"
#include "results/report/errata.h"

namespace convrig::api {

struct ReportRequest {
  std::vector<std::string> paths;
  std::vector<std::string> only;
  std::optional<int> tolerance;  ///< For whole models' logs.
  bool needs_models = false;
  std::optional<report::ErrataOptions> errata;
};

/// Kernels' runs or, where there are none, whole models' results.
struct Reported {
  std::vector<report::Run> runs;
  std::string errata;
  std::vector<models::ModelSet> models;
};

Reported report(const ReportRequest& request, Messages& messages);

}  // namespace convrig::api
