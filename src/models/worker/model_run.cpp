#include "models/worker/model_run.h"

#include "models/compare/comparison.h"

namespace convrig::models {
namespace {

std::vector<double> milliseconds(const Record& report, std::string_view key) {
  std::vector<double> times;
  for (const int64_t ns : report.integers(key).value_or(Record::Integers()))
    times.push_back(static_cast<double>(ns) / 1e6);
  return times;
}

// One job's reports. They are looked into only after its last trial, so that nothing of ours disturbs one.
struct RunReports {
  std::map<std::string, std::vector<std::string>> saved;
  TrialTimes times;
  GeneratedInputs inputs;
  ScaledRun scaled;
  bool probing = false;

  void collect(Job& job) {
    while (const std::optional<Record> report = job.next()) {
      const std::string event = report->text("event");
      if (event == "inputs") inputs = {report->text("checksum"), report->text("with_stand_ins")};
      if (event == "probing") probing = report->flag("now").value_or(false);
      if (event == "outputs") saved[report->text("which")].push_back(job.receive(report->integer("bytes").value_or(0)));
      if (event == "times") times = {milliseconds(*report, "e2e"), milliseconds(*report, "gpu")};
      scaled.take(*report, job);
    }
  }
};

Traits traits_from(Workers& workers, RunReports& reports, Framework framework, const Outputs& first) {
  Traits traits;
  for (const std::string& saved : reports.saved["zeroed"]) {
    traits.blind_from = compare_outputs(first, readable_outputs(workers, framework, saved)).tightest;
  }
  for (const std::string& saved : reports.saved["reseeded"]) {
    if (!compare_outputs(first, readable_outputs(workers, framework, saved)).equal()) {
      traits.is_random = true;
    }
  }
  return traits;
}

}  // namespace

Outputs readable_outputs(Workers& workers, Framework framework, const std::string& saved) {
  try {
    return workers.read_outputs(framework, saved);
  } catch (const Refusal& refusal) {
    throw JobFailure(Status::error, fmt::format("its outputs cannot be read: {}", refusal.what()));
  }
}

ModelRun run_model(Workers& workers, const Sample& sample, const RunSettings& settings,
                   const std::string& random_states, const RunRequest& request) {
  for (bool zero_input = request.probe;; zero_input = false) {
    Record fields;
    fields.add("zero_input", zero_input);
    fields.add("reseed", request.probe);
    fields.add("late_outputs", request.late_outputs);
    fields.add_text("random_states", random_states);
    fields.add_text("expected_inputs", request.expected_inputs);
    fields.add("make_scaled", request.make_scaled);
    fields.add("check_scaled", request.check_scaled);
    fields.add_text("scales", request.scales);
    RunReports reports;
    try {
      Job job = workers.start("run", sample, settings, std::move(fields));
      reports.collect(job);
    } catch (const JobFailure& failure) {
      // A model need not work on zeros, and may take its process or the device's context down with it.
      if (reports.probing && zero_input) continue;
      if (!reports.scaled.take(failure)) throw;
    }
    ModelRun run{.saved = std::move(reports.saved.at("first").back()), .times = std::move(reports.times)};
    run.outputs = readable_outputs(workers, sample.framework, run.saved);
    run.traits = traits_from(workers, reports, sample.framework, run.outputs);
    run.inputs = reports.inputs;
    run.scaled = std::move(reports.scaled);
    return run;
  }
}

}  // namespace convrig::models
