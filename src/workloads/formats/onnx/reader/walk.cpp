#include "workloads/formats/onnx/reader/walk.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "core/problem_record.h"
#include "workloads/formats/onnx/reader/convolution.h"
#include "workloads/formats/onnx/reader/folding.h"
#include "workloads/formats/onnx/reader/fusion.h"
#include "workloads/formats/onnx/reader/inputs.h"
#include "workloads/formats/onnx/reader/model_file.h"
#include "workloads/formats/onnx/reader/shapes.h"

namespace convrig::onnx_reader {
namespace {

constexpr int kDeepestNesting = 64;
constexpr int64_t kMostInlinedNodes = 500'000;
constexpr size_t kHighestRank = 64;
// Fields that came after ONNX 1.12.
constexpr int kFunctionDefaultsField = 11;
constexpr int kFunctionOverloadField = 13;
constexpr int kNodeOverloadField = 8;

using Opsets = std::map<std::string, int>;

std::string domain_of(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

template <typename Imports>
Opsets with_imports(Opsets opsets, const Imports& imports) {
  for (const auto& import : imports) opsets[domain_of(import.domain())] = static_cast<int>(import.version());
  return opsets;
}

struct Function {
  const onnx::FunctionProto* proto;
  Opsets opsets;
  std::vector<std::string> overload;
  std::deque<onnx::AttributeProto> defaults;
  bool is_running = false;
  std::optional<int64_t> expansion;  // Its nodes and those of the functions that it calls.
};

// The names of a graph or of one call of a function. A subgraph sees those around it too.
struct Scope {
  const Scope* outer = nullptr;
  const Opsets* opsets = nullptr;
  const Attributes* caller_attributes = nullptr;  // Null outside functions.
  std::string path;
  int depth = 0;
  std::unordered_map<std::string, Tensor> tensors;
  std::unordered_map<std::string, const onnx::TypeProto*> stored_types;

  const Tensor* find(const std::string& name) const {
    const auto found = tensors.find(name);
    return found != tensors.end() ? &found->second : outer != nullptr ? outer->find(name) : nullptr;
  }
};

// Whatever the two agree on.
Tensor common_part(Tensor a, const Tensor& b) {
  if (a.values != b.values) a.values.reset();
  if (a.sizes && (!b.sizes || a.sizes->size() != b.sizes->size())) a.sizes.reset();
  for (size_t i = 0; a.sizes && i < a.sizes->size(); ++i) {
    if ((*a.sizes)[i] != (*b.sizes)[i]) (*a.sizes)[i] = kUnknown;
  }
  if (!a.has_all_sizes()) a.values.reset();
  return a;
}

bool contradict(const Sizes& a, const Sizes& b) {
  const auto may_be_equal = [](int64_t one, int64_t other) { return one == other || one < 0 || other < 0; };
  return a.size() == b.size() && !std::equal(a.begin(), a.end(), b.begin(), may_be_equal);
}

// Exporters that are given no name make one up.
bool may_name_a_batch(const std::string& dimension) {
  const std::string name = to_lower(dimension);
  return contains(name, "batch") || name == "n" || name == "b" || name == "bs" || name.starts_with("unk") ||
         name.empty() || is_digit(name.back());
}

class Walk {
 public:
  Walk(const onnx::ModelProto& model, const Bindings& dimensions, bool fused, const Report& report, SeeConvolution see)
      : see_(std::move(see)),
        model_(model),
        dimensions_(dimensions),
        fused_(fused),
        report_(report),
        inputs_(bind_inputs(model.graph(), dimensions)),
        opsets_(with_imports({{"", library_opset()}}, model.opset_import())) {
    for (const onnx::FunctionProto& proto : model.functions()) {
      Function function{&proto, with_imports(opsets_, proto.opset_import()),
                        field_values(proto, kFunctionOverloadField)};
      for (const std::string& bytes : field_values(proto, kFunctionDefaultsField))
        function.defaults.emplace_back().ParseFromString(bytes);
      functions_[{domain_of(proto.domain()), proto.name()}].push_back(std::move(function));
    }
  }

  void run() {
    for (const std::string& key : inputs_.unused)
      warn(fmt::format("no input has a dimension {}, which --dim names", in_quotes(key)));
    if (!may_name_a_batch(inputs_.assumed_batch))
      warn(fmt::format("its open dimension {0} is taken for a batch of 1; --dim {0}=SIZE sets it",
                       inputs_.assumed_batch));
    Scope scope{.opsets = &opsets_, .tensors = {inputs_.tensors.begin(), inputs_.tensors.end()}};
    walk_graph(model_.graph(), scope);
  }

 private:
  void warn(const std::string& text) {
    Record record;
    record.add_text("warning", text);
    if (warnings_.insert(text).second) report_(record);
  }

  std::vector<Tensor> walk_graph(const onnx::GraphProto& graph, Scope& scope) {
    for (const onnx::TensorProto& weight : graph.initializer()) scope.tensors[weight.name()] = tensor_of(weight);
    for (const onnx::SparseTensorProto& weight : graph.sparse_initializer()) {
      scope.tensors[weight.values().name()] = {.type = weight.values().data_type(),
                                               .sizes = Sizes(weight.dims().begin(), weight.dims().end())};
    }
    for (const auto* infos : {&graph.value_info(), &graph.output()}) {
      for (const onnx::ValueInfoProto& info : *infos) scope.stored_types[info.name()] = &info.type();
    }
    for (const onnx::NodeProto& node : graph.node()) walk_node(node, scope);
    std::vector<Tensor> outputs;
    for (const onnx::ValueInfoProto& output : graph.output()) outputs.push_back(look_up(output.name(), scope));
    return outputs;
  }

  static const Tensor& look_up(const std::string& name, Scope& scope) {
    if (const Tensor* found = scope.find(name)) return *found;
    return scope.tensors[name] = {.cause = fmt::format("no earlier node makes {}", in_quotes(name))};
  }

  static Node resolve(const onnx::NodeProto& proto, Scope& scope) {
    Node node{.op = proto.op_type(),
              .domain = domain_of(proto.domain()),
              .outputs = static_cast<size_t>(proto.output_size())};
    if (const auto opset = scope.opsets->find(node.domain); opset != scope.opsets->end()) node.opset = opset->second;
    for (const std::string& name : proto.input()) {
      // A function's caller may leave an input out.
      const Tensor* input = name.empty() ? nullptr : &look_up(name, scope);
      node.inputs.push_back(input != nullptr && input->type == kLeftOut ? nullptr : input);
    }
    for (const onnx::AttributeProto& attribute : proto.attribute()) {
      const std::string& reference = attribute.ref_attr_name();
      if (reference.empty()) {
        node.attributes[attribute.name()] = &attribute;
      } else if (scope.caller_attributes != nullptr && scope.caller_attributes->contains(reference)) {
        node.attributes[attribute.name()] = scope.caller_attributes->at(reference);
      }
    }
    return node;
  }

  void walk_node(const onnx::NodeProto& proto, Scope& scope) {
    if (scope.depth > kDeepestNesting)
      throw Error("functions and subgraphs are nested deeper than the limit of {}", kDeepestNesting);
    if (scope.caller_attributes != nullptr) require_few_enough(++inlined_nodes_);
    const Node node = resolve(proto, scope);
    const std::string label = !proto.name().empty()     ? proto.name()
                              : proto.output_size() > 0 ? proto.output(0)
                                                        : node.op;
    std::string failure;
    std::vector<Tensor> outputs;
    if (Function* function = function_for(proto)) {
      outputs = call(*function, node, label, scope);
    } else if (std::any_of(node.attributes.begin(), node.attributes.end(),
                           [](const auto& item) { return item.second->has_g(); })) {
      outputs = walk_control_flow(proto, node, scope);
    } else {
      newest_layer_.reset();
      if (see_ && is_convolution(node)) see_(proto, node);
      outputs = evaluate(node, scope.path + label, failure);
      if (scope.depth == 0) follow_epilogue(proto, node);
    }
    outputs.resize(node.outputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      Tensor& output = outputs[i];
      const std::string& name = proto.output(static_cast<int>(i));
      complete_from_file(output, name, node, scope);
      if (output.cause.empty()) output.cause = cause_for(output, node, scope.path + label, failure);
    }
    for (size_t i = 0; i < outputs.size(); ++i)
      scope.tensors[proto.output(static_cast<int>(i))] = std::move(outputs[i]);
  }

  void follow_epilogue(const onnx::NodeProto& proto, const Node& node) {
    if (newest_layer_) return fusion_.begin(proto, *newest_layer_);
    const auto layer = fusion_.extend(proto, node);
    if (!layer) return;
    Record record = to_record(layer->problem);
    record.add("extends", layer->number);
    report_(record);
  }

  static std::string cause_for(const Tensor& output, const Node& node, const std::string& label,
                               const std::string& failure) {
    const bool has_gaps = output.values && !output.has_all_values();
    if (output.has_all_sizes() && !has_gaps) return "";
    for (const Tensor* input : node.inputs) {
      if (input != nullptr && !input->cause.empty()) return input->cause;
    }
    return fmt::format("the node {} ({}) has no known shape{}{}", in_quotes(label), node.op,
                       failure.empty() ? "" : ": ", failure);
  }

  // Stored shapes fill our gaps. They outlive edits of a model's inputs, so they cannot stand for a size that is left
  // open there, and count no more once one has proved stale.
  void complete_from_file(Tensor& output, const std::string& name, const Node& node, const Scope& scope) {
    if (output.sizes && output.sizes->size() > kHighestRank) output = {};
    const auto type = scope.stored_types.find(name);
    if (type == scope.stored_types.end()) return;
    const Tensor stored = tensor_of(*type->second, inputs_.bindings);
    if (output.type == onnx::TensorProto::UNDEFINED) output.type = stored.type;
    if (stored_shapes_are_stale_ || !stored.sizes || stored.sizes == output.sizes) return;
    if (output.sizes && contradict(*output.sizes, *stored.sizes)) return distrust_stored_shapes(name);
    if (follows_open_input(node) || (output.has_all_sizes() && output.sizes->size() != stored.sizes->size())) return;
    look_ahead_for_stale_shapes();
    if (stored_shapes_are_stale_) return;
    if (!output.sizes) output.sizes = stored.sizes;
    for (size_t i = 0; i < output.sizes->size() && stored.sizes->size() == output.sizes->size(); ++i) {
      if ((*output.sizes)[i] < 0) (*output.sizes)[i] = (*stored.sizes)[i];
    }
    if (output.has_all_sizes()) output.cause.clear();
  }

  void distrust_stored_shapes(const std::string& name) {
    stored_shapes_are_stale_ = true;
    stale_tensor_ = name;
    warn(
        fmt::format("the shape that it stores for {} does not follow from its inputs, so stored shapes are passed over",
                    in_quotes(name)));
  }

  // Before the first is relied on, since the one that gives them away may come later.
  void look_ahead_for_stale_shapes() {
    if (std::exchange(has_looked_ahead_, true)) return;
    const Report silent = [](const Record&) {};
    Walk ahead(model_, dimensions_, fused_, silent, nullptr);
    ahead.has_looked_ahead_ = true;
    ahead.run();
    if (ahead.stored_shapes_are_stale_) distrust_stored_shapes(ahead.stale_tensor_);
  }

  bool follows_open_input(const Node& node) const {
    return std::any_of(node.inputs.begin(), node.inputs.end(), [&](const Tensor* input) {
      return input != nullptr && inputs_.open_causes.contains(input->cause);
    });
  }

  std::vector<Tensor> evaluate(const Node& node, const std::string& label, std::string& failure) {
    const auto refuse = [&](std::string_view cause) {
      Record record;
      record.add_text("name", label);
      record.add_text("refusal", cause);
      report_(record);
    };
    const bool is_read = is_convolution(node);
    if (!is_read && is_unread_convolution(node))
      refuse(fmt::format("convrig does not read the operator {}{}{}", node.domain, node.domain.empty() ? "" : ".",
                         node.op));
    try {
      if (is_read) return {report_convolution(node, label)};
      if (node.domain.empty() && node.op == "Constant") return {constant_of(node)};
      std::vector<Tensor> outputs = output_shapes(node);
      if (outputs.size() == 1) fold(node, outputs[0]);
      return outputs;
    } catch (const std::exception& error) {
      failure = error.what();
      if (is_read) refuse(failure);
      return {};
    }
  }

  Tensor report_convolution(const Node& node, const std::string& label) {
    Entry entry{.problem = problem_of(node), .name = label};
    if (read_own_epilogue(node, entry.problem.epilogue)) {
      newest_layer_ = {layers_, entry.problem};
    } else if (fused_) {
      warn(fmt::format("a {} is kept without its activation {}", node.op, in_quotes(node.text("activation", ""))));
    }
    if (node.domain == kBlockedDomain)
      warn("its nchwc convolutions have their channels rounded up to a CPU's block, and are read with those sizes");
    if (subgraph_depth_ > 0)
      warn("it has convolutions in branches or loops; each counts once, so counts are uncertain");
    if (node.input(0).is_dequantized)
      warn(
          "it is a QDQ model: its convolutions have the type that their nodes see, though a runtime may fuse them into "
          "i8");
    if (!inputs_.assumed_batch.empty() && entry.problem.n != 1) {
      warn(
          fmt::format("its batch is taken as 1, but some layers have another n; for a larger batch give --dim {}=SIZE, "
                      "not --batch-size",
                      inputs_.assumed_batch));
    }
    report_(to_record(entry));
    ++layers_;
    return output_of(node, entry.problem);
  }

  Function* function_for(const onnx::NodeProto& proto) {
    const auto found = functions_.find({domain_of(proto.domain()), proto.op_type()});
    if (found == functions_.end()) return nullptr;
    if (found->second.size() == 1) return &found->second[0];
    const std::vector<std::string> overload = field_values(proto, kNodeOverloadField);
    for (Function& function : found->second) {
      if (join(function.overload, "") == join(overload, "")) return &function;
    }
    return nullptr;
  }

  static void require_few_enough(int64_t nodes) {
    if (nodes > kMostInlinedNodes)
      throw Error("the model's functions expand to more nodes than the limit of {}", kMostInlinedNodes);
  }

  // So that a function that doubles at each level is refused before the work, not after it.
  int64_t expansion_of(Function& function, int depth) {
    if (function.expansion || depth > kDeepestNesting) return function.expansion.value_or(0);
    function.expansion = 0;
    int64_t nodes = function.proto->node_size();
    for (const onnx::NodeProto& inner : function.proto->node()) {
      if (Function* callee = function_for(inner)) require_few_enough(nodes += expansion_of(*callee, depth + 1));
    }
    return *(function.expansion = nodes);
  }

  std::vector<Tensor> call(Function& function, const Node& node, const std::string& label, const Scope& caller) {
    if (std::exchange(function.is_running, true)) throw Error("the function {} calls itself", in_quotes(node.op));
    require_few_enough(expansion_of(function, 0));
    Attributes attributes = node.attributes;
    for (const onnx::AttributeProto& usual : function.defaults) attributes.emplace(usual.name(), &usual);
    Scope scope{.opsets = &function.opsets,
                .caller_attributes = &attributes,
                .path = caller.path + label + '/',
                .depth = caller.depth + 1};
    size_t i = 0;
    for (const std::string& name : function.proto->input()) {
      scope.tensors[name] =
          i < node.inputs.size() && node.inputs[i] != nullptr ? *node.inputs[i] : Tensor{.type = kLeftOut};
      ++i;
    }
    for (const onnx::NodeProto& inner : function.proto->node()) walk_node(inner, scope);
    std::vector<Tensor> outputs;
    for (const std::string& name : function.proto->output()) outputs.push_back(look_up(name, scope));
    function.is_running = false;
    return outputs;
  }

  // A subgraph's inputs have the shapes of its first iteration.
  static Tensor subgraph_input(const Node& node, size_t i) {
    if (i >= node.inputs.size() || node.inputs[i] == nullptr || (node.op != "Loop" && node.op != "Scan")) return {};
    Tensor input = *node.inputs[i];
    input.values.reset();
    const int64_t scanned = static_cast<int64_t>(i) - std::ssize(node.inputs) +
                            std::clamp<int64_t>(node.integer("num_scan_inputs", 0), 0, kLargestSize);
    if (scanned < 0 || !input.sizes) return input;
    const Sizes axes = node.integers("scan_input_axes");
    int64_t axis = scanned < std::ssize(axes) ? axes[static_cast<size_t>(scanned)] : 0;
    if (axis < 0) axis += std::ssize(*input.sizes);
    if (axis < 0 || axis >= std::ssize(*input.sizes)) return {};
    input.sizes->erase(input.sizes->begin() + axis);
    return input;
  }

  std::vector<Tensor> walk_subgraph(const onnx::GraphProto& graph, const Node& node, const Scope& outer) {
    Scope scope{&outer, outer.opsets, outer.caller_attributes, outer.path, outer.depth + 1};
    size_t i = 0;
    for (const onnx::ValueInfoProto& info : graph.input()) {
      Tensor input = subgraph_input(node, i++);
      if (!input.sizes) input = tensor_of(info.type(), inputs_.bindings);
      if (!input.has_all_sizes() && input.cause.empty())
        input.cause = fmt::format("the {} body's input {} has no known shape", node.op, in_quotes(info.name()));
      scope.tensors[info.name()] = std::move(input);
    }
    ++subgraph_depth_;
    std::vector<Tensor> outputs = walk_graph(graph, scope);
    --subgraph_depth_;
    return outputs;
  }

  std::vector<Tensor> walk_control_flow(const onnx::NodeProto& proto, const Node& node, const Scope& scope) {
    std::map<std::string, std::vector<Tensor>> results;
    for (const onnx::AttributeProto& listed : proto.attribute()) {
      const onnx::AttributeProto* attribute = node.attribute(listed.name());
      if (attribute == nullptr || !attribute->has_g() || results.contains(listed.name())) continue;
      results[listed.name()] = walk_subgraph(attribute->g(), node, scope);
    }
    std::vector<Tensor> outputs;
    if (node.op == "If") {
      const std::vector<Tensor>& then = results["then_branch"];
      const std::vector<Tensor>& otherwise = results["else_branch"];
      if (node.has_input(0) && node.input(0).has_all_values() && node.values(0).size() == 1)
        return node.values(0)[0] != 0 ? then : otherwise;
      for (size_t i = 0; i < std::min(then.size(), otherwise.size()); ++i)
        outputs.push_back(common_part(then[i], otherwise[i]));
    } else if (node.op == "Loop" || node.op == "Scan") {
      // A carried value keeps whichever sizes the body keeps. A Loop's first inputs are its count and condition.
      const size_t skipped = node.op == "Loop" ? 1 : 0;
      const std::vector<Tensor>& body = results["body"];
      const int64_t scanned = std::clamp<int64_t>(node.integer("num_scan_inputs", 0), 0, std::ssize(node.inputs));
      for (size_t i = skipped; i < body.size() && i + skipped + static_cast<size_t>(scanned) < node.inputs.size();
           ++i) {
        outputs.push_back(common_part(subgraph_input(node, i + skipped), body[i]));
      }
    }
    return outputs;
  }

  static constexpr int32_t kLeftOut = -1;

  SeeConvolution see_;
  const onnx::ModelProto& model_;
  const Bindings& dimensions_;
  bool fused_;
  Fusion fusion_{model_.graph()};
  int64_t layers_ = 0;
  std::optional<Fusion::Layer> newest_layer_;
  const Report& report_;
  const Inputs inputs_;
  const Opsets opsets_;
  bool stored_shapes_are_stale_ = inputs_.changed_fixed_size;
  std::string stale_tensor_;
  bool has_looked_ahead_ = false;
  std::map<std::pair<std::string, std::string>, std::vector<Function>> functions_;
  std::set<std::string> warnings_;
  int64_t inlined_nodes_ = 0;
  int subgraph_depth_ = 0;
};

}  // namespace

void report_convolutions(const onnx::ModelProto& model, const Bindings& dimensions, bool fused, const Report& report,
                         const SeeConvolution& see) {
  Walk(model, dimensions, fused, report, see).run();
}

}  // namespace convrig::onnx_reader
