// Feeds what convrig-onnx does, in this process.

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "support/error.h"
#include "workloads/formats/onnx/reader/model_file.h"
#include "workloads/formats/onnx/reader/walk.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace convrig;
  google::protobuf::io::ArrayInputStream stream(data, static_cast<int>(size));
  try {
    onnx_reader::report_convolutions(onnx_reader::read_model(stream), {}, true, [](const Record&) {});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
