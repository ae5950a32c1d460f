#include "workloads/formats/onnx/reader_process.h"

#include <sys/socket.h>

#include <cerrno>

#include "support/paths.h"

namespace convrig::formats::onnx {
namespace {

// Stops early if the reader does: it says why.
void send_model(Input& input, const process::Descriptor socket) {
  for (std::string_view chunk = input.next_chunk(); !chunk.empty();) {
    const ssize_t sent = ::send(socket.number(), chunk.data(), chunk.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) chunk.remove_prefix(static_cast<size_t>(sent));
    if (chunk.empty()) chunk = input.next_chunk();
  }
}

}  // namespace

std::unique_ptr<process::Client> start_reader(Input& model, std::vector<std::string> arguments) {
  auto [our_end, its_input] = process::open_socket();
  arguments.insert(arguments.begin(), installed_path("lib/convrig/convrig-onnx"));
  auto reader = std::make_unique<process::Client>(
      process::Launch{.arguments = std::move(arguments), .descriptors = {{0, its_input.number()}}});
  its_input = {};
  send_model(model, std::move(our_end));
  return reader;
}

}  // namespace convrig::formats::onnx
