#include "models/source.h"

#include "models/worker/convolution_call.h"
#include "models/worker/workers.h"

namespace convrig::models {
namespace {

std::vector<Record> convolution_calls(Workers& workers, const Sample& sample) {
  const bool is_torch = sample.framework == Framework::torch;
  const RunSettings settings{.device = is_torch ? "meta" : "cpu", .compiler = "nope"};
  workers.environment(sample.framework, settings);
  Job job = workers.start("convolutions", sample, settings);
  std::vector<Record> calls;
  while (std::optional<Record> call = job.next()) calls.push_back(std::move(*call));
  return calls;
}

void read_sample(const SamplePath& path, Workers& workers, formats::ReadContext& reading) {
  const fs::path code = path.shown / "model.py";
  // Most samples are of text, and need not be run to see that they have none.
  if (!contains(to_lower(read_file(code)), "conv")) return;
  const Sample sample = load_sample(path);
  for (const Record& call : convolution_calls(workers, sample)) {
    if (!reading.next_item()) continue;
    const std::string place = fmt::format("{}:{}", code.string(), call.text("line"));
    try {
      reading.add({.problem = problem_of_call(sample.framework, call), .origin = place});
    } catch (const Refusal& refusal) {
      reading.refuse(place, refusal.what());
    }
  }
}

}  // namespace

bool is_sample_source(const std::string& source, const formats::ReadOptions& options) {
  return options.from == "graphnet" ? is_folder(source) : options.from.empty() && holds_samples(source);
}

void read_samples(const std::string& source, const std::string& python, formats::ReadContext& reading) {
  const int64_t items_before = reading.items();
  Workers workers({.python = python});
  for (const SamplePath& path : find_samples(source)) {
    if (reading.items() >= reading.options().end) return;
    try {
      read_sample(path, workers, reading);
    } catch (const Refusal& refusal) {
      reading.refuse(path.shown.string(), refusal.what());
    }
  }
  if (reading.items() == items_before) throw Error("{} (read as graphnet) holds no convolution", source);
}

}  // namespace convrig::models
