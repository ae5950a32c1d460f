#include "workloads/capture/models.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/epilogue_filter.h"
#include "core/selection.h"
#include "workloads/capture/real_models.h"

namespace convrig::capture {
namespace {

constexpr std::string_view kDefaultModel = "resnet18";
// Beyond this, a line for each run would bury the rest.
constexpr size_t kMostRunsShown = 50;

template <typename Value>
void add_once(std::vector<Value>& values, Value value) {
  if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(std::move(value));
}

std::vector<Run> requested_runs(const ModelRequest& request) {
  if (request.preset) {
    if (!request.models.empty() || !request.grid.empty()) {
      throw Error("--preset has its own models and sizes; for others, give lists to --model and the size flags");
    }
    return runs_of(*request.preset);
  }
  std::vector<std::string> names;
  for (const std::string& name : request.models) {
    if (name.empty()) throw Error("--model has an empty name");
    if (name.ends_with(".py")) throw Error("{0} is no model; to capture a program, end with '-- python {0}'", name);
    if (name != "all") {
      add_once(names, name);
      continue;
    }
    for (const zoo::Model& model : zoo::all_models()) add_once(names, std::string(model.name));
  }
  if (names.empty()) names.emplace_back(kDefaultModel);

  std::vector<Run> runs;
  for (const std::string& name : names) {
    // Whether another model takes video is known only once it has run.
    const zoo::Model* model = zoo::find_model(name);
    for (const zoo::Input& input : request.grid.inputs(model == nullptr || model->is_video))
      runs.push_back({name, input});
  }
  return runs;
}

Listing list_built_in(const zoo::Model& model, const zoo::Input& input, Dtype dtype) {
  Listing listing{model.input_shape(input), model.output_shape(input), "built in", model.layers(input)};
  for (Entry& entry : listing.calls) entry.problem.dtype = dtype;
  return listing;
}

std::string describe_run(const Run& run) {
  const zoo::Model* model = zoo::find_model(run.model);
  return zoo::describe_run(run.model, (model != nullptr ? *model : zoo::Model{}).input_shape(run.input));
}

void show_listing(const Run& run, const Listing& listing, bool verbose, Messages& messages) {
  messages.say(fmt::format("{} ({}): input shape [{}], output shape [{}]", run.model, listing.method,
                           fmt::join(listing.input_shape, ", "), fmt::join(listing.output_shape, ", ")));
  if (!verbose) return;
  size_t width = 0;
  for (const Entry& entry : listing.calls) width = std::max(width, entry.name.size());
  for (const Entry& entry : listing.calls) {
    messages.say(fmt::format("  {:{}}  {} -> {}", entry.name, width, describe(entry.problem),
                             fmt::join(entry.problem.outputs(), "x")));
  }
}

}  // namespace

Workload capture_models(const ModelRequest& request, Messages& messages) {
  const std::vector<Run> runs = requested_runs(request);
  std::vector<Dtype> dtypes;
  for (const Dtype dtype : request.dtypes) add_once(dtypes, dtype);
  if (dtypes.empty()) dtypes.push_back(Dtype::f32);
  const size_t planned = runs.size() * dtypes.size();
  const bool on_device = request.device != Device::automatic;
  RealModels real_models(request.python, on_device ? std::string(name(request.device)) : "meta");

  Workload workload;
  EpilogueFilter filter(request.fused);
  std::set<std::string> image_models;
  int64_t done = 0;
  for (const Run& run : runs) {
    if (image_models.contains(run.model) && run.input.frames != runs.front().input.frames) continue;
    const zoo::Model* built_in = on_device ? nullptr : zoo::find_model(run.model);
    for (const Dtype dtype : dtypes) {
      try {
        Listing listing = built_in != nullptr ? list_built_in(*built_in, run.input, dtype)
                                              : real_models.list(run, dtype, request.training);
        for (Entry& call : listing.calls) call.problem.epilogue = filter(call.problem.epilogue);
        if (listing.input_shape.size() == 4) image_models.insert(run.model);
        if (request.verbose || planned <= kMostRunsShown || built_in == nullptr) {
          show_listing(run, listing, request.verbose, messages);
        }
        if (!listing.detached.empty()) {
          messages.warn(
              fmt::format("{}: the outputs of eval mode give no backward pass to {}, such as {}; capture the training "
                          "program to see those",
                          run.model, counted(std::ssize(listing.detached), "layer"), listing.detached[0]));
        }
        Workload calls;
        for (const Entry& entry : listing.calls) calls.add(entry);
        const Selection selection{.training = request.training && built_in != nullptr, .layouts = request.layouts};
        for (const Entry& entry : select(std::move(calls), selection, messages)) workload.add(entry);
        ++done;
      } catch (const Refusal& refusal) {
        if (planned == 1) throw Error("{}: {}", describe_run(run), refusal.what());
        messages.left_out(describe_run(run), refusal.what());
      }
    }
  }
  if (done == 0) throw Error("no model could be run");
  if (workload.empty()) throw Error("{} no convolution", done == 1 ? "the model runs" : "the models run");
  filter.mention(messages);
  if (planned > 1) messages.say(fmt::format("merged {}", counted(done, "model run")));
  return workload;
}

}  // namespace convrig::capture
