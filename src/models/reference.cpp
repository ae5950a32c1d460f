#include "models/reference.h"

#include <unistd.h>

#include <cstring>

#include "models/references/stored_reference.h"
#include "models/worker/layer_run.h"

namespace convrig::models {
namespace {

class ReferenceMaker {
 public:
  ReferenceMaker(const ReferenceOptions& options, Messages& messages)
      : options_(options), messages_(messages), session_(options.session, messages) {}

  void make_all() {
    session_.check_settings(options_.settings);
    prepare_reference_folder(options_.session.reference_dir);
    session_.for_each("test_reference_device", [this](const SamplePath& path) {
      try {
        make(load_sample(path));
        return Session::Visit::good;
      } catch (const Refusal& refusal) {
        messages_.left_out(inert(path.shown.string()), inert(refusal.what()));
        return Session::Visit::failed;
      }
    });
    if (kept_ > 0) messages_.say(fmt::format("kept {} from an earlier run", counted(kept_, "reference")));
    if (blind_ > 0) {
      messages_.say(
          fmt::format("{} still blind at t = {}; --layers checks every operation instead, without the compiler",
                      counted(blind_, "sample"), kDefaultTolerance));
    }
  }

 private:
  void make(const Sample& sample) {
    const RunSettings settings = session_.usable_settings(sample.framework, options_.settings);
    const Manifest manifest{.key = sample.path.key,
                            .path = sample.path.real,
                            .settings = settings,
                            .environment = session_.workers().environment(sample.framework, settings),
                            .sample = sample.content.text(),
                            .random_states = session_.random_states_checksum(sample)};
    const ReferenceFiles files = session_.names().to_write(sample);
    const bool is_torch = sample.framework == Framework::torch;
    messages_.say(inert(fmt::format("{} path: {}", is_torch ? "Log" : "Reference log", files.log.string())));
    messages_.say(
        inert(fmt::format("{} path: {}", is_torch ? "Outputs" : "Reference outputs", files.outputs.string())));
    if (const std::optional<StoredReference> earlier =
            options_.resume ? reusable(files, sample, manifest) : std::nullopt) {
      ++kept_;
      session_.print(earlier->log);
      assess(sample, earlier->outputs, earlier->manifest->traits, earlier->layers.has_value(), earlier->scaled);
    } else {
      run(sample, files, manifest);
    }
  }

  std::optional<StoredReference> reusable(const ReferenceFiles& files, const Sample& sample, const Manifest& wanted) {
    try {
      StoredReference earlier = read_reference(files, sample, session_.workers());
      const std::optional<Manifest>& made = earlier.manifest;
      const bool is_alike = made && made->settings == wanted.settings && made->random_states == wanted.random_states &&
                            made->environment.hardware == wanted.environment.hardware &&
                            made->environment.version == wanted.environment.version &&
                            made->environment.variables == wanted.environment.variables;
      if (is_alike && (earlier.layers || !options_.session.layers)) return earlier;
    } catch (const Refusal&) {
      return std::nullopt;
    }
    return std::nullopt;
  }

  void run(const Sample& sample, const ReferenceFiles& files, Manifest manifest) {
    const RunSettings& settings = manifest.settings;
    const std::string random_states = session_.find_random_states(sample);
    LogWriter log(options_.session.log_prompt, sample.framework);
    if (sample.framework == Framework::paddle) log.processing(sample.path);
    log.config(sample, settings, manifest.environment);
    ModelRun run;
    try {
      run = run_model(session_.workers(), sample, settings, random_states, {.probe = true, .make_scaled = true});
    } catch (const JobFailure& failure) {
      log.failure(failure.what(), failure.details);
      log.performance("eager", {});
      session_.print(log.text());
      write_reference(files, manifest, {.log = log.text()});
      throw;
    }
    log.success(settings, manifest.environment, run.times);
    log.performance("eager", summarise(run.times));
    session_.print(log.text());

    manifest.traits = run.traits;
    manifest.inputs = run.inputs.checksum;
    if (!run.inputs.with_stand_ins.empty()) {
      messages_.warn(inert(
          fmt::format("{}: the mean or std of {} is not finite, so only 'convrig target' can match this reference",
                      sample.path.shown.string(), run.inputs.with_stand_ins)));
    }
    const std::string layers = options_.session.layers ? fingerprints(sample, settings, random_states) : "";
    const std::optional<ScaledReference> scaled = run.scaled.made();
    if (!run.scaled.why_not_made.empty()) {
      messages_.warn(inert(fmt::format("{} gets no comparison with scaled weights: {}", sample.path.shown.string(),
                                       run.scaled.why_not_made)));
    }
    write_reference(files, manifest, {log.text(), std::move(run.saved), layers, scaled ? scaled_text(*scaled) : ""});
    assess(sample, run.outputs, run.traits, !layers.empty(), scaled);
  }

  std::string fingerprints(const Sample& sample, const RunSettings& settings, const std::string& random_states) {
    std::string cause = "GraphModule.forward has no statement that computes a tensor";
    try {
      const Layers layers = run_layers(session_.workers(), sample, settings, random_states, true);
      if (!layers.empty()) return layers_text(layers);
    } catch (const JobFailure& failure) {
      cause = failure.what();
    }
    messages_.left_out(inert("the layers of " + sample.path.shown.string()), inert(cause));
    return "";
  }

  void assess(const Sample& sample, const Outputs& outputs, const Traits& traits, bool has_layers,
              const std::optional<ScaledReference>& scaled) {
    if (const std::string cause = why_unusable(outputs); !cause.empty()) throw Refusal("{}", cause);
    const std::string path = inert(sample.path.shown.string());
    if (traits.is_random) {
      messages_.warn(fmt::format("{} will not be comparable: {}", path, kRandomOutputs));
    } else if (traits.blind_at(kDefaultTolerance)) {
      const bool sees = scaled && sees_input(*scaled, {.tolerance = kDefaultTolerance});
      blind_ += has_layers || sees ? 0 : 1;
      messages_.say(fmt::format("{} is blind: with its input zeroed, it still passes at t = {}{}", path,
                                *traits.blind_from,
                                sees ? "; with scaled weights it does not, and both are kept" : ""));
    }
  }

  const ReferenceOptions& options_;
  Messages& messages_;
  Session session_;
  int64_t kept_ = 0;
  int64_t blind_ = 0;
};

}  // namespace

void prepare_reference_folder(const std::string& folder) {
  std::error_code failure;
  if (fs::create_directories(folder, failure); !is_folder(folder))
    throw Error("cannot make {}: {}", folder, failure.message());
  if (::access(folder.c_str(), W_OK) != 0) throw Error("cannot write in {}: {}", folder, std::strerror(errno));
}

void make_references(const ReferenceOptions& options, Messages& messages) {
  ReferenceMaker(options, messages).make_all();
}

}  // namespace convrig::models
