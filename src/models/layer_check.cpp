#include "models/layer_check.h"

#include <cmath>

#include "core/problem_record.h"
#include "support/output_file.h"
#include "workloads/formats/format.h"

namespace convrig::models {

std::string layer_place(const Layer& layer, const Sample& sample) {
  return fmt::format("{} ({}, {}:{})", layer.name, layer.operation,
                     sample.path.kind == ModelKind::sample ? "model.py" : "graph", layer.line);
}

DivergingLayer diverging_layer(const Layer& layer) {
  DivergingLayer named{.name = layer.name, .line = layer.line, .operation = layer.operation};
  if (layer.convolution) named.convolution = to_json(to_record(Entry{.problem = *layer.convolution}));
  return named;
}

void add_layer_findings(const LayerFindings& findings, const Sample& sample, ModelResult& result) {
  if ((!findings.undecided && !findings.excused) || findings.first) result.layers_compared = findings.compared;
  if (findings.first) {
    const auto& [layer, distance] = *findings.first;
    result.layer = diverging_layer(layer);
    if (std::isfinite(distance)) result.layer->distance = distance;
    if (result.verdict == ModelVerdict::pass) result.add_note("its outputs are close, but a layer is not");
    result.verdict = ModelVerdict::wrong;
    result.add_note(fmt::format("first diverges at {}, {}", layer_place(layer, sample),
                                std::isfinite(distance) ? fmt::format("by {:.2g} of its norm", distance)
                                                        : "in its shape or in which values are NaN or infinite"));
  } else if (findings.undecided) {
    result.add_note(fmt::format(
        "layers are compared only up to {}, {}", layer_place(*findings.undecided, sample),
        findings.undecided->draws ? "which draws random numbers" : "whose integers differ, as rounding can make them"));
  } else if (findings.excused) {
    result.add_note(fmt::format("{} differs by {:.2g} of its norm, which only an earlier layer's coarser dtype allows",
                                layer_place(findings.excused->layer, sample), findings.excused->distance));
  } else if (result.verdict == ModelVerdict::wrong) {
    result.add_note(result.target.compiler == "nope" && result.reference.compiler == "nope"
                        ? "no single layer diverges"
                        : "no layer diverges when both run without a compiler");
  }
}

std::string write_convolution_script(const Layer& layer, const Sample& sample, const std::string& device,
                                     const fs::path& file, Messages& messages) {
  Workload workload;
  workload.add({.problem = *layer.convolution, .name = layer.name});
  const formats::Format& format = formats::writable_format(name(sample.framework));
  formats::WriteContext writing(format.name, {.device = device}, messages);
  format.write(workload, writing);
  if (writing.entries_written() == 0) return "";
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  write_output(file, writing.text);
  return file;
}

}  // namespace convrig::models
