#include "workloads/formats/onnx/onnx.h"

#include "core/problem_record.h"
#include "workloads/formats/advice.h"
#include "workloads/formats/onnx/reader_process.h"

namespace convrig::formats::onnx {
namespace {

// Each convolution so far, since a later node may lengthen its epilogue. One outside --start and --end is empty.
using OnnxLayers = std::vector<std::optional<Entry>>;

void take_record(const Record& record, Input& input, ReadContext& reading, OnnxLayers& layers) {
  if (record.find("error") != nullptr) return input.give_up(record.text("error"));
  if (record.find("warning") != nullptr) return reading.messages().warn(input.name() + ": " + record.text("warning"));
  if (const auto number = record.integer("extends")) {
    if (auto& layer = layers.at(static_cast<size_t>(*number))) layer->problem.epilogue = epilogue_from_record(record);
    return;
  }
  if (record.find("refusal") == nullptr) layers.emplace_back();
  if (!reading.next_item()) return;
  const std::string place = input.name() + ':' + record.text("name");
  if (record.find("refusal") != nullptr) return reading.refuse(place, record.text("refusal"));
  layers.back().emplace(entry_from_record(record)).origin = place;
}

}  // namespace

// There is no magic number. A model starts with field 1, its small ir_version, and goes on with another of its fields.
bool recognises(std::string_view text) {
  constexpr char kNewestLikelyVersion = 30;
  return text.size() > 3 && text[0] == '\x08' && text[1] >= 1 && text[1] <= kNewestLikelyVersion &&
         contains("\x12\x1A\x22\x28\x32\x3A\x42\x72", text.substr(2, 1));
}

void read(Input& input, ReadContext& reading) {
  std::vector<std::string> arguments = reading.options().dimensions;
  if (reading.options().fused) arguments.insert(arguments.begin(), "--fused");
  const auto reader = start_reader(input, std::move(arguments));
  bool lacks_shapes = false;
  OnnxLayers layers;
  try {
    for (;;) {
      reader->allow(kLongestSilence);
      const Record record = reader->receive();
      lacks_shapes = lacks_shapes || record.text("refusal").starts_with("the shape of its input is unknown");
      take_record(record, input, reading, layers);
    }
  } catch (const process::Lost& lost) {
    const bool has_finished = lost.ending && lost.ending->exit_code == 0;
    if (!has_finished) input.give_up(fmt::format("the ONNX reader {}; the model may be damaged", lost.what()));
  }
  if (lacks_shapes) {
    reading.messages().warn(fmt::format("{}: a size that depends on the data shows only in a profile of a run; {}",
                                        input.name(), kOnnxRuntimeAdvice));
  }
  for (std::optional<Entry>& layer : layers) {
    if (layer) reading.add(*std::move(layer));
  }
}

}  // namespace convrig::formats::onnx
