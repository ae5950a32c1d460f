#include "workloads/capture/model_source.h"

#include <algorithm>
#include <unordered_map>

#include "workloads/capture/real_models.h"

namespace convrig::capture {
namespace {

// The forward calls. Those that a backward pass gives no bwd_data are marked as first layers.
std::vector<Entry> forward_calls(std::vector<Entry> calls, bool training) {
  std::unordered_map<Problem, int64_t, ProblemHash> data_gradients;
  const auto layer_of = [](Problem problem) {
    problem.dir = Direction::fwd;
    problem.epilogue = {};
    problem.set_layouts(Layout::nchw);
    return problem;
  };
  for (const Entry& call : calls)
    data_gradients[layer_of(call.problem)] += call.problem.dir == Direction::bwd_data ? 1 : 0;
  std::erase_if(calls, [](const Entry& call) { return call.problem.dir != Direction::fwd; });
  for (Entry& call : calls) call.first_layer_count = training && data_gradients[layer_of(call.problem)]-- <= 0 ? 1 : 0;
  return calls;
}

}  // namespace

void read_model(const zoo::Model& model, const zoo::Grid& grid, formats::ReadContext& reading) {
  const std::vector<zoo::Input> inputs = grid.inputs(model.is_video);
  for (const zoo::Input& input : inputs) {
    try {
      for (Entry& entry : model.layers(input)) {
        if (reading.next_item()) reading.add(std::move(entry));
      }
    } catch (const Refusal& refusal) {
      const std::string run = zoo::describe_run(model.name, model.input_shape(input));
      if (inputs.size() == 1) throw Error("{}: {}", run, refusal.what());
      reading.refuse(run, refusal.what());
    }
  }
}

bool may_name_real_model(std::string_view source) {
  if (source.starts_with("timm:")) return true;
  const auto is_in_name = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '.'; };
  if (source.empty() || !is_letter(source[0]) || !std::ranges::all_of(source, is_in_name)) return false;
  // After a dot, timm names the weights, as in resnet50.a1_in1k. Anything else there is a file's extension.
  const size_t dot = source.rfind('.');
  return dot == std::string_view::npos || contains(source.substr(dot), "_") || contains(source.substr(dot), "in1k");
}

void read_real_model(const std::string& name, const zoo::Grid& grid, bool training, const std::string& python,
                     formats::ReadContext& reading) {
  RealModels models(python, "meta");
  // Whether it takes video is known only once it has run.
  const std::vector<zoo::Input> inputs = grid.inputs(true);
  bool takes_images = false;
  for (const zoo::Input& input : inputs) {
    if (takes_images && input.frames != inputs[0].frames) continue;
    try {
      Listing listing = models.list({name, input}, Dtype::f32, training);
      takes_images = listing.input_shape.size() == 4;
      if (listing.calls.empty()) throw Refusal("the model runs no convolution");
      for (Entry& entry : forward_calls(std::move(listing.calls), training)) {
        if (reading.next_item()) reading.add(std::move(entry));
      }
    } catch (const Refusal& refusal) {
      const std::string run = zoo::describe_run(name, zoo::Model{}.input_shape(input));
      if (inputs.size() == 1) throw Error("{}: {}", run, refusal.what());
      reading.refuse(run, refusal.what());
    } catch (const Error& error) {
      throw Error("{}: No such file, and {}", name, error.what());
    }
  }
}

}  // namespace convrig::capture
