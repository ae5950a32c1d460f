#include "workloads/formats/onnx/onnx.h"

#include <sys/socket.h>

#include <cerrno>

#include "core/problem_record.h"
#include "support/paths.h"
#include "support/process/client.h"

namespace convrig::formats::onnx {
namespace {

constexpr std::chrono::seconds kLongestSilence{60};

// Stops early if the reader does: it says why.
void send_model(Input& input, const process::Descriptor socket) {
  for (std::string_view chunk = input.next_chunk(); !chunk.empty();) {
    const ssize_t sent = ::send(socket.number(), chunk.data(), chunk.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) chunk.remove_prefix(static_cast<size_t>(sent));
    if (chunk.empty()) chunk = input.next_chunk();
  }
}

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
  auto [our_end, its_input] = process::open_socket();
  process::Launch launch{.arguments = reading.options().dimensions, .descriptors = {{0, its_input.number()}}};
  if (reading.options().fused) launch.arguments.insert(launch.arguments.begin(), "--fused");
  launch.arguments.insert(launch.arguments.begin(), installed_path("lib/convrig/convrig-onnx"));
  process::Client reader(launch);
  its_input = {};

  send_model(input, std::move(our_end));
  OnnxLayers layers;
  try {
    for (;;) {
      reader.allow(kLongestSilence);
      take_record(reader.receive(), input, reading, layers);
    }
  } catch (const process::Lost& lost) {
    const bool has_finished = lost.ending && lost.ending->exit_code == 0;
    if (!has_finished) input.give_up(fmt::format("the ONNX reader {}; the model may be damaged", lost.what()));
  }
  for (std::optional<Entry>& layer : layers) {
    if (layer) reading.add(*std::move(layer));
  }
}

}  // namespace convrig::formats::onnx
