#include "models/worker/layer_run.h"

#include <algorithm>

#include "models/worker/convolution_call.h"

namespace convrig::models {

std::optional<Problem> only_convolution(Framework framework, const std::vector<Record>& calls, int64_t first_line,
                                        int64_t last_line) {
  const auto is_its_own = [&](const Record& call) {
    return call.integer("line") >= first_line && call.integer("line") <= last_line;
  };
  if (std::count_if(calls.begin(), calls.end(), is_its_own) != 1) return std::nullopt;
  try {
    return problem_of_call(framework, *std::find_if(calls.begin(), calls.end(), is_its_own));
  } catch (const Refusal&) {
    return std::nullopt;  // The layer is still named, as any other operation is.
  }
}

std::optional<Layer> receive_layer(const Record& report, Job& job) {
  const std::optional<ScalarType> element = find_named<ScalarType>(report.text("dtype"));
  Layer layer{.line = report.integer("line").value_or(0),
              .name = report.text("name"),
              .operation = report.text("operation"),
              .element = element.value_or(ScalarType::u8),
              .shape = report.integers("shape").value_or(Shape()),
              .draws = report.flag("draws").value_or(false)};
  job.receive(report.integer("bytes").value_or(0),
              [&](std::string_view piece) { layer.fingerprint.add(layer.element, piece); });
  return element ? std::optional(std::move(layer)) : std::nullopt;
}

Layers run_layers(Workers& workers, const Sample& sample, const RunSettings& settings, const std::string& random_states,
                  bool full_precision) {
  Record fields;
  fields.add("full_precision", full_precision);
  fields.add_text("random_states", random_states);
  Job job = workers.start("layers", sample, settings, std::move(fields));

  Layers layers;
  std::vector<Record> calls;
  while (std::optional<Record> report = job.next()) {
    if (report->text("event") == "convolution") {
      calls.push_back(std::move(*report));
      continue;
    }
    if (std::optional<Layer> layer = receive_layer(*report, job)) {
      // Calls on earlier lines are from statements whose outputs nothing uses.
      layer->convolution = only_convolution(sample.framework, calls, layer->line, INT64_MAX);
      layers.push_back(std::move(*layer));
    }
    calls.clear();
  }
  return layers;
}

}  // namespace convrig::models
