#include "workloads/capture/model_source.h"

namespace convrig::capture {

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

void reject_misspelt_model(const std::string& source) {
  if (source.find_first_of("/.") != std::string::npos) return;
  const std::string suggestion = zoo::suggest_model(source);
  if (suggestion.empty() && source != "-") {
    throw Error(
        "{}: No such file or built-in model; 'convrig capture --model NAME -o work.jsonl' lists a torchvision or timm "
        "model",
        source);
  }
  if (!suggestion.empty()) throw Error("{} is neither a file nor a built-in model; {}", in_quotes(source), suggestion);
}

}  // namespace convrig::capture
