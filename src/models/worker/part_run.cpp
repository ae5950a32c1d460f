#include "models/worker/part_run.h"

#include "models/worker/layer_run.h"
#include "models/worker/model_run.h"
#include "models/worker/scaled_run.h"

namespace convrig::models {
namespace {

Record parts_request(const std::string& random_states, const std::string& scales, bool full_precision) {
  Record fields;
  fields.add_text("random_states", random_states);
  fields.add_text("scales", scales);
  fields.add("full_precision", full_precision);
  return fields;
}

}  // namespace

PartRun::PartRun(Workers& workers, const Sample& sample, const RunSettings& settings, const std::string& random_states,
                 const std::string& scales, bool full_precision)
    : workers_(workers),
      framework_(sample.framework),
      job_(workers.start("parts", sample, settings, parts_request(random_states, scales, full_precision))),
      uncompiled_(collect()) {}

PartOutputs PartRun::with_compiled(int64_t count) {
  Record request;
  request.add("compiled", count);
  job_.ask(request, workers_.timeout());
  return collect();
}

PartOutputs PartRun::collect() {
  PartOutputs part;
  ScaledRun scaled;
  while (const std::optional<Record> report = job_.next()) {
    const std::string event = report->text("event");
    if (event == "operations") operations_ = report->integer("count").value_or(0);
    if (event == "convolution") convolutions_.push_back(*report);
    if (event == "operation") {
      const int64_t line = report->integer("line").value_or(0);
      part.operation = {.line = line, .name = report->text("name"), .operation = report->text("operation")};
      part.operation.convolution =
          only_convolution(framework_, convolutions_, line, report->integer("last_line").value_or(line));
    }
    if (event == "outputs")
      part.outputs = readable_outputs(workers_, framework_, job_.receive(report->integer("bytes").value_or(0)));
    scaled.take(*report, job_);
  }
  part.scaled = std::move(scaled.checked);
  return part;
}

}  // namespace convrig::models
