// Feeds what convrig-onnx does, in this process.

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "support/error.h"
#include "support/text.h"
#include "workloads/formats/onnx/reader/model_file.h"
#include "workloads/formats/onnx/reader/profiled.h"
#include "workloads/formats/onnx/reader/walk.h"

namespace {

using namespace convrig;

Record::Integers stated_sizes(const onnx::ValueInfoProto& value) {
  Record::Integers sizes;
  for (const auto& dimension : value.type().tensor_type().shape().dim()) sizes.push_back(dimension.dim_value());
  return sizes;
}

// Asks about each node as a profile would. The sizes are the graph's own, so that mutations reach them, and often fit.
void match_profile(const onnx::ModelProto& model) {
  const onnx::GraphProto& graph = model.graph();
  if (graph.input().empty()) return;
  const onnx_reader::ProfiledModel profiled(model);
  const onnx::ValueInfoProto& input = graph.input(0);
  for (int i = 0; i < graph.node_size(); ++i) {
    const onnx::NodeProto& node = graph.node(i);
    for (const onnx::ValueInfoProto* other : {&input, graph.output().empty() ? &input : &graph.output(0)}) {
      Record call;
      call.add_text("name", node.name().empty() ? fmt::format("{}_{}", node.op_type(), i) : node.name());
      call.add_text("op", node.op_type());
      call.add_text("type", "float");
      call.add("input", stated_sizes(input));
      call.add("output", stated_sizes(*other));
      call.add("second_input", stated_sizes(*graph.input().rbegin()));
      call.add("has_vector", i % 2 == 0);
      profiled.answer(call);
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  google::protobuf::io::ArrayInputStream stream(data, static_cast<int>(size));
  try {
    const onnx::ModelProto model = onnx_reader::read_model(stream);
    onnx_reader::report_convolutions(model, {}, true, [](const Record&) {});
    match_profile(model);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
