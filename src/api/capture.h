#pragma once

#include "api/convert.h"
#include "support/process/child.h"
#include "workloads/capture/models.h"

namespace convrig::api {

struct CaptureRequest {
  capture::ModelRequest models;  ///< Its `python` and `verbose` serve a program too.
  std::optional<std::vector<std::string>> program;
  std::optional<double> duration_s;
  Output output{"miopen"};
};

struct CaptureCallbacks {
  /// Gets each file of the output; also now and then while a program runs, with messages that nobody hears.
  std::function<void(const WorkloadFile&, Messages&)> save;
  /// Gets each problem's record if a program's capture cannot be saved.
  Messages::Sink rescue;
};

struct Captured {
  const formats::Format& format;
  Workload models;                         ///< Empty for a program.
  std::optional<process::Ending> program;  ///< As capture::capture_program gives it.
};

Captured capture(CaptureRequest request, const CaptureCallbacks& callbacks, Messages& messages);

}  // namespace convrig::api
