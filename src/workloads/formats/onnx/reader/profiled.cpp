#include "workloads/formats/onnx/reader/profiled.h"

#include "core/problem_record.h"
#include "workloads/formats/onnx/reader/convolution.h"
#include "workloads/formats/onnx/reader/fusion.h"
#include "workloads/formats/onnx/reader/walk.h"

namespace convrig::onnx_reader {
namespace {

int32_t profiled_type(const std::string& name) {
  using onnx::TensorProto;
  const std::map<std::string, int32_t> types{{"float", TensorProto::FLOAT},       {"float16", TensorProto::FLOAT16},
                                             {"MLFloat16", TensorProto::FLOAT16}, {"bfloat16", TensorProto::BFLOAT16},
                                             {"BFloat16", TensorProto::BFLOAT16}, {"double", TensorProto::DOUBLE}};
  const auto found = types.find(name);
  return found != types.end() ? found->second : TensorProto::UNDEFINED;
}

// The runtime calls a node without a name OP_INDEX.
std::optional<int64_t> index_in(std::string_view name, const std::string& op) {
  return name.starts_with(op + '_') ? to_integer(name.substr(op.size() + 1)) : std::nullopt;
}

}  // namespace

ProfiledModel::ProfiledModel(const onnx::ModelProto& model) {
  // The runtime turns Constant nodes into weights before it counts.
  std::map<const onnx::NodeProto*, int64_t> positions;
  for (const onnx::NodeProto& proto : model.graph().node()) {
    if (proto.op_type() != "Constant") positions.emplace(&proto, std::ssize(positions));
  }
  const auto keep = [&](const onnx::NodeProto& proto, const Node& node) {
    Kept kept{node, positions.contains(&proto) ? positions[&proto] : -1};
    for (const Tensor*& input : kept.node.inputs) {
      if (input != nullptr) input = &tensors_.emplace_back(*input);
    }
    for (auto& [key, attribute] : kept.node.attributes) attribute = &attributes_.emplace_back(*attribute);
    convolutions_.emplace(proto.name(), std::move(kept));
  };
  report_convolutions(
      model, {}, false, [](const Record&) {}, keep);
}

Record ProfiledModel::problem_record(const Kept& kept, const Record& call) {
  Node node = kept.node;
  const std::string op = call.text("op");
  if (op != node.op && !(op == "FusedConv" && node.op == "Conv"))
    throw Refusal("the profile has it as {}, and the model as {}", in_quotes(op), node.op);
  const Tensor input{.type = profiled_type(call.text("type")), .sizes = call.integers("input")};
  node.input(0);
  node.inputs[0] = &input;
  Problem problem = problem_of(node);
  if (const Sizes output = *output_of(node, problem).sizes; output != call.integers("output")) {
    throw Refusal("the profile's output is {}, but the model's node gives {}",
                  bracketed(call.integers("output").value_or(Sizes())), bracketed(output));
  }
  // A weight that the kernel has packed is missing from the profile.
  const Sizes second = call.integers("second_input").value_or(Sizes());
  if (second.size() > 2 && second != node.sizes(weight_input(node)) && weight_input(node) == 1)
    throw Refusal("the profile's weight is {}, but the model's is {}", bracketed(second), bracketed(node.sizes(1)));
  const bool is_stated = read_own_epilogue(node, problem.epilogue);
  // The runtime may have folded a batch norm or an Add into it.
  if (problem.dtype != Dtype::i8 && call.flag("has_vector").value_or(false)) problem.epilogue.bias = true;
  Record record = to_record(problem);
  if (!is_stated || op != node.op) record.add("unread", true);
  if (node.domain == kBlockedDomain) record.add("rounded", true);
  return record;
}

Record ProfiledModel::answer(const Record& call) const {
  const std::string name = call.text("name");
  const auto index = convolutions_.contains(name) ? std::nullopt : index_in(name, call.text("op"));
  std::string refusal =
      "the model has no convolution of this name; profile with graph_optimization_level at ORT_ENABLE_BASIC, or give "
      "--onnx-model the optimised model";
  // Of the nodes that fit the call's sizes, the one at its index; else they must all agree.
  std::map<std::string, Record> fitting;
  const auto [begin, end] = convolutions_.equal_range(index ? "" : name);
  for (auto candidate = begin; candidate != end; ++candidate) {
    try {
      Record record = problem_record(candidate->second, call);
      if (index == candidate->second.position) return record;
      std::string key = to_json(record);
      fitting.emplace(std::move(key), std::move(record));
    } catch (const Refusal& cause) {
      if (!index) refusal = cause.what();
    }
  }
  if (fitting.size() == 1) return fitting.begin()->second;
  Record refused;
  refused.add_text("refusal",
                   fitting.empty() ? refusal : "several of the model's nodes fit it; give each node a name of its own");
  return refused;
}

}  // namespace convrig::onnx_reader
