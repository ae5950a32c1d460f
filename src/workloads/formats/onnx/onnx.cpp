#include "workloads/formats/onnx/onnx.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "core/problem_record.h"
#include "support/process/channel.h"

namespace convrig::formats::onnx {
namespace {

constexpr std::chrono::seconds kLongestSilence{60};

std::string reader_program() {
  const auto path = std::filesystem::path(process::own_executable()).parent_path() / "../lib/convrig/convrig-onnx";
  if (!process::find_program(path))
    throw Error("reading ONNX needs {}, which is missing", path.lexically_normal().string());
  return path;
}

// Stops early if the reader does: it says why.
void send_model(Input& input, const process::Descriptor socket) {
  for (std::string_view chunk = input.next_chunk(); !chunk.empty();) {
    const ssize_t sent = ::send(socket.number(), chunk.data(), chunk.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) chunk.remove_prefix(static_cast<size_t>(sent));
    if (chunk.empty()) chunk = input.next_chunk();
  }
}

void take_record(const Record& record, Input& input, ReadContext& reading) {
  if (record.find("error") != nullptr) return input.give_up(record.text("error"));
  if (record.find("warning") != nullptr) return reading.messages().warn(input.name() + ": " + record.text("warning"));
  if (!reading.next_item()) return;
  const std::string place = input.name() + ':' + record.text("name");
  if (record.find("refusal") != nullptr) return reading.refuse(place, record.text("refusal"));
  Entry entry = entry_from_record(record);
  entry.origin = place;
  reading.add(std::move(entry));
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
  auto [records, its_output] = process::Channel::open();
  process::Launch launch{.arguments = reading.options().dimensions,
                         .descriptors = {{0, its_input.number()}, {1, its_output.number()}}};
  launch.arguments.insert(launch.arguments.begin(), reader_program());
  process::Child reader(launch);
  its_input = {};
  its_output = {};

  send_model(input, std::move(our_end));
  std::string line;
  auto event = process::Channel::Event::line;
  while ((event = records.receive(line, process::Clock::now() + kLongestSilence)) == process::Channel::Event::line) {
    take_record(record_from_json(line), input, reading);
  }
  const auto ending = event == process::Channel::Event::closed
                          ? reader.wait_until(process::Clock::now() + kLongestSilence)
                          : std::nullopt;
  if (!ending) return input.give_up("the ONNX reader did not finish");
  if (ending->exit_code != 0)
    input.give_up(fmt::format("the ONNX reader ended with {}; the model may be damaged", ending->describe()));
}

}  // namespace convrig::formats::onnx
