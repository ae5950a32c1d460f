#include "workloads/capture/real_models.h"

#include <filesystem>

#include "workloads/capture/call.h"

namespace convrig::capture {
namespace {

constexpr std::string_view kTimmPrefix = "timm:";

// A model cannot be cast to the other dtypes; it runs in f32, which gives the same shapes.
bool pytorch_runs(Dtype dtype) {
  return dtype == Dtype::f64 || dtype == Dtype::f32 || dtype == Dtype::f16 || dtype == Dtype::bf16;
}

std::string with_suggestion(const std::string& text, const std::string& suggestion) {
  return suggestion.empty() ? text : text + "; " + suggestion;
}

}  // namespace

void RealModels::start(const std::string& model) {
  process::Launch launch;
  try {
    const process::Python python(python_);
    python_ = python.interpreter();
    const bool has_timm = python.missing({"timm"}).empty();
    const bool wants_timm = model.starts_with(kTimmPrefix) || (has_timm && zoo::find_model(model) == nullptr);
    python.require({"torch", wants_timm ? "timm" : "torchvision"});
    launch = python.launch("capture/run_models.py");
  } catch (const std::runtime_error& error) {
    if (zoo::find_model(model) != nullptr)
      throw Error("--device {} runs the real model, but {}", device_, error.what());
    const std::string suggestion = zoo::suggest_model(model);
    throw Error("{} is no built-in model{}. Other models run in PyTorch, but {}", in_quotes(model),
                suggestion.empty() ? "" : " (" + suggestion + ")", error.what());
  }
  // On an AMD GPU, MIOpen would log each command that we are about to write too.
  launch.environment = {{"MIOPEN_ENABLE_LOGGING_CMD", std::nullopt}};
  worker_.emplace(launch);
}

Record RealModels::receive() {
  try {
    return worker_->receive();
  } catch (const process::Lost& lost) {
    worker_.reset();
    // A signal may be this model's doing, by lack of memory. An exit means that the worker itself cannot run.
    if (!lost.ending || lost.ending->signal != 0) throw Refusal("PyTorch {}", lost.what());
    throw Error("{} could not run PyTorch's models: it {}", python_, lost.what());
  }
}

void RealModels::explain_failure(const Record& outcome, const std::string& model) const {
  if (outcome.text("outcome") == "no_gpu") {
    throw Error("--device is cuda, but PyTorch {} in {} sees no GPU; without --device, none is needed",
                outcome.text("torch"), python_);
  }
  if (outcome.text("outcome") == "unknown") {
    refuse_saved_model(model);
    const bool has_timm = process::Python(python_).missing({"timm"}).empty();
    const std::string_view bare =
        std::string_view(model).substr(model.starts_with(kTimmPrefix) ? kTimmPrefix.size() : 0);
    const std::string where = has_timm ? "torchvision or timm" : "torchvision (" + python_ + " lacks timm)";
    throw Error("{}", with_suggestion(fmt::format("no model {} is built in or in {}", in_quotes(model), where),
                                      zoo::suggest_model(bare, outcome.texts("names"))));
  }
  const std::string layer = outcome.text("layer");
  throw Refusal("{}{}", layer.empty() ? "" : "at layer " + layer + ": ", outcome.text("message"));
}

Listing RealModels::list(const Run& run, Dtype dtype, bool training) {
  if (!worker_) start(run.model);
  Record request;
  request.add_text("model", run.model);
  request.add_text("device", device_);
  request.add_text("dtype", name(pytorch_runs(dtype) ? dtype : Dtype::f32));
  request.add("tf32", dtype == Dtype::tf32);
  request.add("training", training);
  request.add("batch", run.input.batch);
  request.add("channels", run.input.channels);
  request.add("frames", run.input.frames);
  request.add("height", run.input.height);
  request.add("width", run.input.width);
  worker_->send(request);

  std::vector<Record> calls;
  Record outcome = receive();
  for (; outcome.find("outcome") == nullptr; outcome = receive()) calls.push_back(outcome);
  if (outcome.text("outcome") != "ran") explain_failure(outcome, run.model);

  const std::string device = outcome.text("device");
  Listing listing{outcome.integers("input").value_or(Record::Integers{}),
                  outcome.integers("output").value_or(Record::Integers{}),
                  device == "meta" ? "PyTorch, without data" : "PyTorch on " + device};
  listing.detached = outcome.texts("detached");
  for (const Record& call : calls) {
    try {
      for (Entry& entry : entries_of_call(call)) {
        if (!pytorch_runs(dtype)) entry.problem.dtype = dtype;
        entry.name = call.text("name");
        entry.origin = run.model;
        listing.calls.push_back(std::move(entry));
      }
    } catch (const Refusal& refusal) {
      throw Refusal("at layer {}: {}", call.text("name"), refusal.what());
    }
  }
  return listing;
}

void refuse_saved_model(const std::string& path) {
  const std::string ending = to_lower(std::filesystem::path(path).extension().string());
  if (ending != ".pt2" && ending != ".pt" && ending != ".pth") return;
  throw Error(
      "{} names a file that PyTorch saved, from which convrig reads no workload; to record a program that runs the "
      "model, run: convrig capture -o work.jsonl -- python PROGRAM",
      path);
}

}  // namespace convrig::capture
