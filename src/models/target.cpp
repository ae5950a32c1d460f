#include "models/target.h"

#include <cmath>

#include "models/compiler_check.h"
#include "models/layer_check.h"
#include "models/references/stored_reference.h"
#include "models/scaled_check.h"
#include "models/worker/layer_run.h"
#include "support/process/shell_words.h"

namespace convrig::models {
namespace {

ModelSide side_of(const RunSettings& settings, const Environment& environment) {
  return {settings.device, environment.hardware, settings.compiler, environment.version};
}

LogStatus log_status_of(const Comparison& comparison) {
  if (!comparison.shapes_match()) return LogStatus::shape_mismatch;
  return comparison.dtypes_match() ? LogStatus::correct : LogStatus::type_mismatch;
}

std::optional<double> largest_difference(const Comparison& comparison) {
  std::optional<double> largest;
  for (const OutputDifference& output : comparison.differences) {
    if (!std::isfinite(output.max)) return std::nullopt;
    largest = std::max(largest.value_or(0), output.max);
  }
  return largest;
}

void add_times(const TimeSummary& reference, const TimeSummary& target, ModelResult& result) {
  result.speedup = speedup_of(reference, target);
  result.speedup->ratio = as_logged(result.speedup->ratio);
  result.noisy = reference.is_noisy() || target.is_noisy();
  result.reference.time_ms = reference.typical();
  result.target.time_ms = target.typical();
}

void add_failure(std::string_view what, const JobFailure& failure, ModelResult& result) {
  result.add_note(fmt::format("{}: {}", what, failure.what()));
  result.status = failure.status;
  result.equal = false;
  if (result.verdict == ModelVerdict::pass) result.verdict = ModelVerdict::failed;
}

// A model's result, and its lines in the log. One that is not comparable has none, which keeps it out of the scores.
struct Checked {
  ModelResult result;
  std::string log;
};

// All that one sample is run with.
struct Pairing {
  const Sample& sample;
  ReferenceFiles files;
  StoredReference reference;
  RunSettings settings;
  Environment environment;
};

class TargetChecker {
 public:
  TargetChecker(const TargetOptions& options, store::Store* store, Messages& messages)
      : options_(options), store_(store), messages_(messages), session_(options.session, messages) {}

  void check_all(const std::function<void(ModelResult)>& take) {
    session_.check_settings(settings_without_reference());
    plan();
    session_.for_each("test_target_device", [&](const SamplePath& path) {
      Checked checked = check(path);
      session_.print(checked.log);
      messages_.say(fmt::format("{} {} {}", options_.session.log_prompt, kVerdictMark,
                                inert(to_json(to_record(checked.result)))));
      announce(checked.result, inert(path.shown.string()));
      const ModelVerdict verdict = checked.result.verdict;
      take(std::move(checked.result));
      if (verdict == ModelVerdict::not_comparable) return Session::Visit::uncounted;
      return verdict == ModelVerdict::pass ? Session::Visit::good : Session::Visit::failed;
    });
    if (resumed_ > 0) messages_.say(fmt::format("took {} from the store", counted(resumed_, "result")));
  }

 private:
  void plan() {
    if (store_ == nullptr) return;
    std::vector<std::string> models;
    for (const SamplePath& path : session_.samples()) models.push_back(session_.names().distinct_key(path));
    store_->plan_models(models);
  }

  RunSettings settings_without_reference() const {
    return {.device = options_.device,
            .compiler = options_.compiler.empty() ? "nope" : options_.compiler,
            .config = options_.config.value_or(""),
            .op_lib = options_.op_lib == "origin" ? RunSettings().op_lib : options_.op_lib};
  }

  RunSettings settings_against(const RunSettings& reference, Framework framework) const {
    RunSettings settings = reference;
    settings.device = options_.device;
    if (!options_.compiler.empty()) settings.compiler = options_.compiler;
    settings.config = options_.config.value_or(settings.compiler == reference.compiler ? reference.config : "");
    if (options_.op_lib != "origin") settings.op_lib = options_.op_lib;
    settings.warmup = options_.warmup.value_or(reference.warmup);
    settings.trials = options_.trials.value_or(reference.trials);
    return settings_for(framework, settings, messages_);
  }

  Setup setup_for(Framework framework, const Environment& environment) const {
    return {.backend = std::string(name(framework)) + (options_.compiler.empty() ? "" : ":" + options_.compiler),
            .device = environment.hardware.empty() ? options_.device : environment.hardware,
            .library = fmt::format("{} {}", name(framework), environment.version)};
  }

  Setup setup_for(const Pairing& pairing) const {
    Setup setup = setup_for(pairing.sample.framework, pairing.environment);
    const RunSettings& settings = pairing.settings;
    setup.details = {{"convrig", CONVRIG_VERSION},
                     {"packages", pairing.environment.packages},
                     {"variables", pairing.environment.variables},
                     {"device", settings.device},
                     {"compiler", settings.compiler},
                     {"config", settings.config},
                     {"op_lib", settings.op_lib},
                     {"calls", fmt::format("{}+{}", settings.warmup, settings.trials)},
                     {"tolerance", std::to_string(options_.tolerance)},
                     {"log_prompt", options_.session.log_prompt},
                     {"sample", pairing.sample.content.text()},
                     {"random_states", session_.random_states_checksum(pairing.sample)},
                     {"reference", pairing.reference.identity.text()}};
    if (options_.refuse_blind) setup.details.insert(setup.details.end(), {"blind", "refused"});
    return setup;
  }

  Checked check(const SamplePath& path) {
    ModelResult blank{.model = session_.names().distinct_key(path), .tolerance = options_.tolerance};
    std::optional<Framework> framework;
    try {
      framework = framework_of(path);
      blank.framework = name(*framework);
      const Sample sample = load_sample(path);
      return check(pairing_for(sample), blank);
    } catch (const Refusal& refusal) {
      blank.message = inert(refusal.what());
      if (store_ != nullptr) store_refusal(blank, framework);
      return {blank};
    }
  }

  // Or a report would go on showing an earlier pass.
  void store_refusal(const ModelResult& result, std::optional<Framework> framework) {
    std::vector<Setup> setups;
    if (framework) {
      const RunSettings settings = settings_for(*framework, settings_without_reference());
      setups = {setup_for(*framework, session_.workers().environment(*framework, settings))};
    } else {
      setups = store_->setups_of_model(result.model);
    }
    for (const Setup& setup : setups) store_->put_model(result.model, setup, to_record(result), true);
  }

  Pairing pairing_for(const Sample& sample) {
    Pairing pairing{sample, session_.names().to_read(sample)};
    pairing.reference = read_reference(pairing.files, sample, session_.workers());
    const StoredReference& reference = pairing.reference;
    if (const std::string cause = why_unusable(reference.outputs); !cause.empty()) throw Refusal("{}", cause);
    if (!reference.manifest) {
      messages_.warn("a reference without a manifest cannot be checked against the sample's content and inputs");
    }
    pairing.settings = settings_against(reference.settings, sample.framework);
    pairing.environment = session_.workers().environment(sample.framework, pairing.settings);
    if (pairing.environment.version != reference.environment.version) {
      messages_.warn(inert(fmt::format("a reference is from {} {}, and the target runs {}", name(sample.framework),
                                       reference.environment.version, pairing.environment.version)));
    }
    if (options_.session.layers && !reference.layers) {
      messages_.left_out(inert("the layers of " + sample.path.shown.string()),
                         "its reference was made without --layers");
    }
    return pairing;
  }

  Checked check(const Pairing& pairing, ModelResult blank) {
    const Setup setup = setup_for(pairing);
    if (const auto stored = store_ != nullptr ? store_->find_model(blank.model, setup) : std::nullopt) {
      ++resumed_;
      return {model_result_from_record(*stored), stored->text("log")};
    }
    blank.target = side_of(pairing.settings, pairing.environment);
    blank.reference = side_of(pairing.reference.settings, pairing.reference.environment);
    Checked checked = run(pairing, std::move(blank));
    checked.result.message = inert(checked.result.message);
    if (store_ != nullptr) {
      Record record = to_record(checked.result);
      record.add_text("log", checked.log);
      store_->put_model(checked.result.model, setup, record, checked.result.verdict != ModelVerdict::pass);
    }
    return checked;
  }

  static RunRequest request_for(const Pairing& pairing) {
    const StoredReference& reference = pairing.reference;
    RunRequest request = reference.manifest ? RunRequest{.expected_inputs = reference.manifest->inputs}
                                            : RunRequest{.probe = true, .late_outputs = true};
    if (reference.scaled) request.scales = reference.scaled->scales;
    // Where the reference has no scaled weights, a compiler can still be held to the same device without it.
    request.make_scaled = !reference.scaled && pairing.settings.compiler != "nope";
    request.check_scaled = reference.scaled || request.make_scaled;
    return request;
  }

  Checked run(const Pairing& pairing, ModelResult result) {
    const auto& [sample, files, reference, settings, environment] = pairing;
    const std::optional<Manifest>& manifest = reference.manifest;
    const std::string random_states = session_.find_random_states(sample);
    LogWriter log(options_.session.log_prompt, sample.framework);
    log.processing(sample.path);
    log.config(sample, settings, environment);
    ModelRun run;
    try {
      run = run_model(session_.workers(), sample, settings, random_states, request_for(pairing));
    } catch (const JobFailure& failure) {
      log.failure(failure.what(), failure.details);
      result.verdict = ModelVerdict::failed;
      result.status = failure.status;
      result.message = failure.what();
      result.scored = scored_model(result.model, LogStatus::eager_fail, std::nullopt, 1);
      return {result, log.text()};
    }
    const Traits& traits = manifest ? manifest->traits : run.traits;
    const Comparison comparison = compare_outputs(reference.outputs, run.outputs);
    if (traits.is_random || (!manifest && !run.inputs.with_stand_ins.empty())) {
      result.message = traits.is_random ? kRandomOutputs
                                        : fmt::format("GraphNet filled {} with random numbers that the device draws",
                                                      run.inputs.with_stand_ins);
      if (comparison.passes_at(options_.tolerance)) result.add_note("its outputs are close all the same");
      return {result};
    }

    const Performance performance = summarise(run.times);
    log.success(settings, environment, run.times);
    log.comparison(comparison);
    log.speedups(reference.performance, performance);

    result.verdict = comparison.passes_at(options_.tolerance) ? ModelVerdict::pass : ModelVerdict::wrong;
    result.message = comparison.describe_failure(options_.tolerance);
    result.equal = comparison.equal();
    result.max_diff = largest_difference(comparison);
    // What the target does with zeros says something of the sample only where the target is right.
    result.blind = traits.blind_at(options_.tolerance) && (manifest || result.verdict == ModelVerdict::pass);
    add_times(*reference.performance.e2e, *performance.e2e, result);
    result.scored = scored_model(result.model, log_status_of(comparison), comparison.tightest, result.speedup->ratio);
    check_further(pairing, random_states, run.scaled, result);
    if (options_.refuse_blind && result.passes_blindly()) return {refused_as_blind(result, reference)};
    return {result, log.text()};
  }

  static ModelResult refused_as_blind(const ModelResult& passed, const StoredReference& reference) {
    return {.model = passed.model,
            .framework = passed.framework,
            .message =
                fmt::format("it is blind: it would pass with its input zeroed too, {}",
                            reference.scaled ? "even with scaled weights" : "and its reference has no scaled weights"),
            .tolerance = passed.tolerance,
            .blind = true,
            .target = passed.target,
            .reference = passed.reference};
  }

  // What GraphNet does not check. It changes the verdict, and neither the log's lines nor the scores.
  void check_further(const Pairing& pairing, const std::string& random_states, const ScaledRun& run,
                     ModelResult& result) {
    std::optional<ScaledFault> fault;
    if (run.check_failure) {
      add_failure("it did not run with scaled weights", *run.check_failure, result);
    } else {
      fault = add_scaled_findings(pairing.reference.scaled, run, pairing.environment.tf32, result);
    }
    if (pairing.reference.layers) check_layers(pairing, random_states, result);
    if (result.verdict == ModelVerdict::wrong && !result.layer && pairing.settings.compiler != "nope")
      check_compiler(pairing, random_states, fault, result);
  }

  // Scaled weights show a fault where it starts, so they are used if they show it at all.
  void check_compiler(const Pairing& pairing, const std::string& random_states, const std::optional<ScaledFault>& fault,
                      ModelResult& result) {
    const auto is_wrong = [&](const PartOutputs& part) {
      if (!fault) return !compare_outputs(pairing.reference.outputs, part.outputs).passes_at(options_.tolerance);
      return compare_scaled(fault->reference, part.scaled, fault->judging).value_or(ScaledDifference()).is_wrong();
    };
    try {
      PartRun parts(session_.workers(), pairing.sample, pairing.settings, random_states,
                    fault ? fault->reference.scales : "", fault && pairing.environment.tf32 && !fault->judging.tf32);
      add_compiler_findings(parts, is_wrong, pairing.sample, result);
    } catch (const JobFailure& failure) {
      result.add_note(fmt::format("it could not be compiled in parts: {}", failure.what()));
    }
  }

  void check_layers(const Pairing& pairing, const std::string& random_states, ModelResult& result) {
    LayerFindings findings;
    try {
      findings = find_divergence(*pairing.reference.layers,
                                 run_layers(session_.workers(), pairing.sample, pairing.settings, random_states, false),
                                 {options_.tolerance, pairing.environment.tf32, result.verdict == ModelVerdict::wrong});
    } catch (const JobFailure& failure) {
      return add_failure("its layers could not be checked", failure, result);
    }
    add_layer_findings(findings, pairing.sample, result);
    if (!findings.first || !findings.first->layer.convolution) return;
    try {
      const fs::path file = fs::path(options_.scripts_dir) /
                            fmt::format("{}-line{}.py", pairing.files.log.stem().string(), result.layer->line);
      result.layer->script =
          write_convolution_script(findings.first->layer, pairing.sample, options_.device, file, messages_);
    } catch (const Error& error) {
      messages_.left_out("a script", inert(error.what()));
    }
  }

  void announce(const ModelResult& result, const std::string& path) {
    if (result.verdict == ModelVerdict::wrong) {
      messages_.wrong(path, result.message);
    } else if (result.verdict == ModelVerdict::not_comparable) {
      messages_.left_out(path, "not comparable: " + result.message);
    } else if (result.status != Status::ok) {
      messages_.left_out(path, result.message);
    }
    if (!result.layer || result.layer->convolution.empty()) return;
    messages_.say("  the convolution: " + result.layer->convolution);
    if (!result.layer->script.empty())
      messages_.say("  to run it alone: python3 " + inert(process::shell_line({result.layer->script})));
  }

  const TargetOptions& options_;
  store::Store* store_;
  Messages& messages_;
  Session session_;
  int64_t resumed_ = 0;
};

}  // namespace

void check_target(const TargetOptions& options, store::Store* store, Messages& messages,
                  const std::function<void(ModelResult)>& take) {
  if (!is_folder(options.session.reference_dir)) {
    throw Error("--reference-dir is {}, which is not a folder; 'convrig reference' makes it",
                options.session.reference_dir);
  }
  TargetChecker(options, store, messages).check_all(take);
}

}  // namespace convrig::models
