// convrig-onnx [--fused] [NAME=SIZE...] < MODEL: sends convrig a record for each convolution, refusal and warning.
// convrig-onnx --profile < MODEL: says that it is ready, and then answers each call of a profile.

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <unistd.h>

#include "support/process/client.h"
#include "support/text.h"
#include "workloads/formats/onnx/reader/model_file.h"
#include "workloads/formats/onnx/reader/profiled.h"
#include "workloads/formats/onnx/reader/walk.h"

int main(int argc, char** argv) {
  using namespace convrig;
  process::Channel channel{process::Descriptor(process::kChannelDescriptor)};
  const auto send = [&](const Record& record) { channel.send(to_json(record)); };
  try {
    constexpr int kBlockBytes = 128 << 10;
    google::protobuf::io::FileInputStream stream(STDIN_FILENO, kBlockBytes);
    if (argc > 1 && std::string_view(argv[1]) == "--profile") {
      const onnx_reader::ProfiledModel model(onnx_reader::read_model(stream));
      send({});
      for (std::string call; channel.receive(call) == process::Channel::Event::line;)
        send(model.answer(record_from_json(call)));
      return 0;
    }
    onnx_reader::Bindings dimensions;
    const bool fused = argc > 1 && std::string_view(argv[1]) == "--fused";
    for (int i = fused ? 2 : 1; i < argc; ++i) {
      const std::string argument = argv[i];
      const size_t equals = argument.rfind('=');
      dimensions[argument.substr(0, equals)] = parse_integer(argument.substr(equals + 1), "a dimension's size");
    }
    onnx_reader::report_convolutions(onnx_reader::read_model(stream), dimensions, fused, send);
  } catch (const std::exception& error) {
    Record record;
    record.add_text("error", error.what());
    send(record);
  }
}
