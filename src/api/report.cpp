#include "api/report.h"

#include "api/results_source.h"

namespace convrig::api {

Reported report(const ReportRequest& request, Messages& messages) {
  report::ModelCollector whole_models(request.only, request.tolerance, messages);
  Reported found{load_runs(request.paths, request.only, messages, &whole_models)};
  if (found.runs.empty()) {
    if (request.errata) throw Error("--errata needs kernels' results, and these are whole models'");
    return {.models = whole_models.sets()};
  }
  if (request.needs_models) throw Error("--scores needs whole models' results, and these are kernels'");
  for (const models::ModelSet& set : whole_models.sets()) {
    messages.left_out(set.name, "whole models are reported apart from kernels; choose them with --only");
  }
  if (request.errata) found.errata = report::write_errata(found.runs, *request.errata, messages);
  return found;
}

}  // namespace convrig::api
