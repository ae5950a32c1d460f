#include "models/session.h"

#include <set>

#include "support/process/interrupt.h"

namespace convrig::models {
namespace {

// The file in `folder` that holds the states for this sample, or for the model from which it was cut.
fs::path random_states_file(const fs::path& folder, const SamplePath& sample) {
  std::string model = sample.real.filename().string();
  if (!sample.key.starts_with("paddle_samples/")) {
    const size_t last_part = model.rfind('_');
    model.resize(last_part == std::string::npos ? model.size() : last_part);
  } else if (is_subgraph(sample.real)) {
    model = sample.real.parent_path().filename().string() + '_' + model;
  }
  return folder / (model + ".random_states.pkl");
}

}  // namespace

Session::Session(const SessionOptions& options, Messages& messages)
    : Session(options, messages, find_models(options.samples.model_path)) {}

Session::Session(const SessionOptions& options, Messages& messages, std::vector<SamplePath> found)
    : options_(options),
      messages_(messages),
      names_(options.reference_dir, found),
      samples_(choose_samples(std::move(found), options.samples, messages)),
      workers_(options.workers) {
  if (!options.random_states_path.empty() && !is_folder(options.random_states_path)) {
    throw Error("--random-states-path is {}, which is not a folder", options.random_states_path);
  }
}

RunSettings Session::usable_settings(Framework framework, RunSettings settings) {
  if (framework == Framework::paddle && settings.compiler.empty() && lacks_cinn_) settings.compiler = "nope";
  return settings_for(framework, settings, messages_);
}

void Session::check_name(const SamplePath& named) {
  try {
    workers_.require_model(load_sample(named));
  } catch (const Refusal& refusal) {
    throw Error("{} is not a folder or a file, nor a model's name: {}", named.key, refusal.what());
  }
}

void Session::check_framework(Framework framework, RunSettings settings) {
  try {
    workers_.environment(framework, settings_for(framework, settings));
  } catch (const Error&) {
    if (framework != Framework::paddle || !settings.compiler.empty()) throw;
    settings.compiler = "nope";
    const Environment& found = workers_.environment(framework, settings_for(framework, settings));
    lacks_cinn_ = true;
    messages_.warn(
        fmt::format("Paddle {} cannot use its usual compiler, cinn, on {}; its samples run with --compiler nope",
                    found.version, settings.device));
  }
}

void Session::check_settings(const RunSettings& settings) {
  workers_.note_given_compiler(settings.compiler);
  std::set<Framework> frameworks;
  for (const SamplePath& sample : samples_) {
    try {
      frameworks.insert(framework_of(sample));
    } catch (const Refusal&) {
      continue;  // It is reported in its turn.
    }
  }
  if (!options_.random_states_path.empty() && frameworks.contains(Framework::torch)) {
    messages_.warn("--random-states-path applies only to Paddle samples");
  }
  try {
    for (const SamplePath& sample : samples_) {
      if (sample.kind == ModelKind::named) check_name(sample);
    }
    for (const Framework framework : frameworks) check_framework(framework, settings);
  } catch (const process::Interrupted&) {
    return;  // for_each then starts nothing.
  }
}

void Session::for_each(std::string_view script, const std::function<Visit(const SamplePath&)>& visit) {
  std::vector<std::string> failed;
  size_t done = 0;
  size_t verified = 0;
  try {
    for (; done < samples_.size() && process::interrupted() == 0; ++done) {
      const std::string path = inert(samples_[done].shown.string());
      messages_.say(fmt::format("[{}] {}, model_path: {}", done, script, path));
      const Visit outcome = visit(samples_[done]);
      if (outcome != Visit::uncounted) ++verified;
      if (outcome == Visit::failed) failed.push_back(path);
    }
  } catch (const process::Interrupted&) {
    messages_.say("stopping");
  }
  messages_.say(fmt::format("Totally {} verified samples, failed {} samples.", verified, failed.size()));
  for (const std::string& path : failed) messages_.say("- " + path);
  if (done < samples_.size())
    messages_.left_out(counted(static_cast<int64_t>(samples_.size() - done), "sample"), "interrupted");
}

bool Session::takes_random_states(const Sample& sample) const {
  return !options_.random_states_path.empty() && sample.framework == Framework::paddle;
}

std::string Session::find_random_states(const Sample& sample) {
  if (!takes_random_states(sample)) return "";
  const fs::path file = random_states_file(options_.random_states_path, sample.path);
  messages_.say(inert(fmt::format("{} {}.", is_file(file) ? "Read from" : "Fail to open", file.string())));
  return is_file(file) ? file.string() : "";
}

std::string Session::random_states_checksum(const Sample& sample) const {
  const fs::path file = random_states_file(options_.random_states_path, sample.path);
  return takes_random_states(sample) && is_file(file) ? checksum_of(read_file(file)).text() : "";
}

void Session::print(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty()) messages_.say(line);
  }
}

}  // namespace convrig::models
