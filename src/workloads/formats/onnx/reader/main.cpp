// convrig-onnx [NAME=SIZE...] < MODEL: prints a JSON record for each convolution, refusal and warning. convrig starts
// it.

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <unistd.h>

#include <cstdio>

#include "support/text.h"
#include "workloads/formats/onnx/reader/model_file.h"
#include "workloads/formats/onnx/reader/walk.h"

int main(int argc, char** argv) {
  using namespace convrig;
  const auto print = [](const Record& record) {
    std::puts(to_json(record).c_str());
    std::fflush(stdout);  // What was found outlives a crash.
  };
  try {
    onnx_reader::Bindings dimensions;
    for (int i = 1; i < argc; ++i) {
      const std::string argument = argv[i];
      const size_t equals = argument.rfind('=');
      dimensions[argument.substr(0, equals)] = parse_integer(argument.substr(equals + 1), "a dimension's size");
    }
    constexpr int kBlockBytes = 128 << 10;
    google::protobuf::io::FileInputStream stream(STDIN_FILENO, kBlockBytes);
    onnx_reader::report_convolutions(onnx_reader::read_model(stream), dimensions, print);
  } catch (const std::exception& error) {
    Record record;
    record.add_text("error", error.what());
    print(record);
  }
}
