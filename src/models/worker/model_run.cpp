#include "models/worker/model_run.h"

#include <unistd.h>

#include "models/compare/comparison.h"

namespace convrig::models {
namespace {

void require_memory(const Inputs& inputs, const RunSettings& settings) {
  const double installed =
      static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * static_cast<double>(::sysconf(_SC_PAGESIZE));
  double needed = 0;
  for (const InputPlan& plan : inputs.plans) {
    // On the way to another device, only one tensor at a time is here.
    const auto bytes = static_cast<double>(plan.bytes());
    needed = settings.device == "cpu" ? needed + bytes : std::max(needed, bytes);
  }
  if (needed <= installed) return;
  throw JobFailure(Status::out_of_memory, fmt::format("its tensors need {:.1f} GB, and this machine has {:.1f} GB",
                                                      needed / 1e9, installed / 1e9));
}

std::vector<double> milliseconds(const Record& report, std::string_view key) {
  std::vector<double> times;
  for (const int64_t ns : report.integers(key).value_or(Record::Integers()))
    times.push_back(static_cast<double>(ns) / 1e6);
  return times;
}

Outputs readable_outputs(Framework framework, const std::string& saved) {
  try {
    return read_outputs(framework, saved);
  } catch (const Refusal& refusal) {
    throw JobFailure(Status::error, fmt::format("its outputs cannot be read: {}", refusal.what()));
  }
}

// One job's reports. They are looked into only after its last trial, so that nothing of ours disturbs one.
struct RunReports {
  std::map<std::string, std::vector<std::string>> saved;
  TrialTimes times;
  bool probing = false;

  void collect(Job& job) {
    while (const std::optional<Record> report = job.next()) {
      const std::string event = report->text("event");
      if (event == "probing") probing = report->flag("now").value_or(false);
      if (event == "outputs") saved[report->text("which")].push_back(job.receive(report->integer("bytes").value_or(0)));
      if (event == "times") times = {milliseconds(*report, "e2e"), milliseconds(*report, "gpu")};
    }
  }
};

Traits traits_from(RunReports& reports, Framework framework, const Outputs& first) {
  Traits traits;
  for (const std::string& saved : reports.saved["zeroed"]) {
    traits.blind_from = compare_outputs(first, readable_outputs(framework, saved)).tightest;
  }
  for (const std::string& saved : reports.saved["reseeded"]) {
    if (!compare_outputs(first, readable_outputs(framework, saved)).equal()) {
      traits.is_random = true;
    }
  }
  return traits;
}

}  // namespace

ModelRun run_model(Workers& workers, const Sample& sample, const RunSettings& settings, const Inputs& inputs,
                   const RunRequest& request) {
  require_memory(inputs, settings);
  for (bool zero_input = request.probe;; zero_input = false) {
    Record fields;
    fields.add("zero_input", zero_input);
    fields.add("reseed", request.probe);
    fields.add("late_outputs", request.late_outputs);
    RunReports reports;
    GeneratedInputs generated;
    try {
      Job job = workers.start("run", sample, settings, inputs.plans, std::move(fields));
      generated = generate_inputs(inputs, [&](std::string_view piece) { job.send(piece); });
      if (!request.expected_inputs.empty() && generated.checksum.text() != request.expected_inputs) {
        throw Refusal("the reference was made from other inputs; give the same --random-states-path, or make it again");
      }
      reports.collect(job);
    } catch (const JobFailure&) {
      // A model need not work on zeros, and may take its process or the device's context down with it.
      if (reports.probing && zero_input) continue;
      throw;
    }
    ModelRun run{.saved = std::move(reports.saved.at("first").back()), .times = std::move(reports.times)};
    run.outputs = readable_outputs(sample.framework, run.saved);
    run.traits = traits_from(reports, sample.framework, run.outputs);
    run.inputs = generated;
    return run;
  }
}

}  // namespace convrig::models
