#include "api/capture.h"

#include "support/output_file.h"
#include "workloads/capture/dataset.h"
#include "workloads/capture/program.h"

namespace convrig::api {
namespace {

constexpr std::string_view kDatasetFormat = "ck-dataset";

void save_capture(const Workload& workload, Output output, const CaptureCallbacks& callbacks, Messages& messages) {
  const auto save = [&](const Workload& part) { callbacks.save(translate(part, output, messages), messages); };
  if (output.format().name != kDatasetFormat) return save(workload);
  const Workload named = capture::with_test_names(workload);
  if (!capture::names_folder(output.path)) return save(named);
  for (const auto& [path, share] : capture::dataset_files(named, output.path)) {
    output.path = path;
    save(share);
  }
}

}  // namespace

Captured capture(CaptureRequest request, const CaptureCallbacks& callbacks, Messages& messages) {
  Output& output = request.output;
  const bool to_folder = capture::names_folder(output.path);
  if (to_folder && output.to.empty()) output.to = kDatasetFormat;
  const formats::Format& format = output.format();
  if (to_folder && format.name != kDatasetFormat) {
    throw Error("{} is a folder; only {} is written to one", output.path, kDatasetFormat);
  }
  require_writable(output.path);
  const auto save = [&](const Workload& workload, Messages& to) { save_capture(workload, output, callbacks, to); };
  const capture::ModelRequest& models = request.models;
  if (request.program) {
    if (request.program->empty())
      throw Error("no program follows --; end the command with, for example: -- python train.py");
    if (models.describes_models()) {
      throw Error("a program is captured as it runs, so it takes no model options; 'convrig convert' alters a capture");
    }
    const capture::ProgramRequest program{*request.program, models.python, request.duration_s, models.verbose,
                                          output.path,      save,          callbacks.rescue,   models.fused};
    return {.format = format, .program = capture::capture_program(program, messages)};
  }
  if (request.duration_s) throw Error("--duration is for a program, which follows --");
  if (models.preset && format.name == "csv") {
    messages.warn("this is convrig's own CSV; for CK's, give -o FOLDER/ or --to ck-dataset");
  }
  Captured captured{format, capture::capture_models(models, messages)};
  save(captured.models, messages);
  return captured;
}

}  // namespace convrig::api
