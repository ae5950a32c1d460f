#include "models/layer_check.h"

#include <cmath>

#include "core/problem_record.h"
#include "support/output_file.h"
#include "workloads/formats/format.h"

namespace convrig::models {
namespace {

std::string layer_place(const Layer& layer) {
  return fmt::format("{} ({}, model.py:{})", layer.name, layer.operation, layer.line);
}

}  // namespace

void add_layer_findings(const LayerFindings& findings, ModelResult& result) {
  if ((!findings.undecided && !findings.excused) || findings.first) result.layers_compared = findings.compared;
  if (findings.first) {
    const auto& [layer, distance] = *findings.first;
    result.layer = {.name = layer.name, .line = layer.line, .operation = layer.operation};
    if (std::isfinite(distance)) result.layer->distance = distance;
    if (layer.convolution) result.layer->convolution = to_json(to_record(Entry{.problem = *layer.convolution}));
    if (result.verdict == ModelVerdict::pass) result.add_note("its outputs are close, but a layer is not");
    result.verdict = ModelVerdict::wrong;
    result.add_note(fmt::format("first diverges at {}, {}", layer_place(layer),
                                std::isfinite(distance) ? fmt::format("by {:.2g} of its norm", distance)
                                                        : "in its shape or in which values are NaN or infinite"));
  } else if (findings.undecided) {
    result.add_note(fmt::format(
        "layers are compared only up to {}, {}", layer_place(*findings.undecided),
        findings.undecided->draws ? "which draws random numbers" : "whose integers differ, as rounding can make them"));
  } else if (findings.excused) {
    result.add_note(fmt::format("{} differs by {:.2g} of its norm, which only an earlier layer's coarser dtype allows",
                                layer_place(findings.excused->layer), findings.excused->distance));
  } else if (result.verdict == ModelVerdict::wrong) {
    result.add_note(result.target.compiler == "nope" && result.reference.compiler == "nope"
                        ? "no single layer diverges"
                        : "no layer diverges when both run without a compiler, so suspect the compiler");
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
