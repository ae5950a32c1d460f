#include "workloads/formats/pytorch/execution_trace.h"

#include <algorithm>

#include "support/io/json_text.h"

namespace convrig::formats::pytorch {
namespace {

// Schema 1.1 has an object of arrays under "inputs"; 1.0 has the arrays in the node itself.
std::vector<Argument> node_arguments(std::string_view node) {
  const std::string_view inputs = json::member(node, "inputs");
  const bool is_flat = inputs.starts_with('[');
  const auto array = [&](std::string_view key) {
    return json::items(is_flat ? json::member(node, fmt::format("input_{}", key)) : json::member(inputs, key));
  };
  const auto values = is_flat ? json::items(inputs) : array("values");
  const auto shapes = array("shapes");
  const auto strides = array("strides");
  const auto types = array("types");
  std::vector<Argument> arguments(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    constexpr std::string_view kTensor = "Tensor(";
    const auto item = [&](const auto& items) { return i < items.size() ? json::unquoted(items[i]) : ""; };
    const std::string_view type = item(types);
    if (type.starts_with(kTensor) && type.ends_with(')')) {
      arguments[i] = {std::string(type.substr(kTensor.size(), type.size() - kTensor.size() - 1)),
                      values_in(item(shapes)), values_in(item(strides))};
    } else {
      arguments[i].values = values_in(values[i]);
    }
  }
  return arguments;
}

// A node's own text will not do as a key: it holds each tensor's id.
std::string key_of_call(std::string_view op, const std::vector<Argument>& arguments) {
  std::string key(op);
  for (const Argument& argument : arguments) {
    key += ';' + argument.dtype;
    for (const auto* numbers : {&argument.sizes, &argument.strides, &argument.values}) {
      key += ',';
      for (const int64_t number : *numbers) key += std::to_string(number) + ' ';
    }
  }
  return key;
}

}  // namespace

void ExecutionTrace::take_node(std::string_view json, int64_t line) {
  try {
    std::string_view id, op, parent;
    for (json::Cursor member(json); (id.empty() || op.empty() || parent.empty()) && member.next();) {
      if (member.key() == "id") id = member.value();
      if (member.key() == "name") op = json::unquoted(member.value());
      if (member.key() == "ctrl_deps" || member.key() == "parent") parent = member.value();
    }
    auto kind = TracedCalls::plain_kind(op);
    if (!kind) {
      const std::vector<Argument> arguments = node_arguments(json);
      kind = calls_.call_kind(op, key_of_call(op, arguments), line, [&] { return TracedCalls::Arguments{arguments}; });
    }
    nodes_.push_back({json::to_int(id, "id"), json::to_int(parent, "ctrl_deps"), *kind});
  } catch (const Refusal& refusal) {
    if (contains(json, "convolution") && reading_.next_item()) reading_.refuse(input_.place(line), refusal.what());
  }
}

ExecutionTrace::Node* ExecutionTrace::parent_of(const Node& node) {
  const auto found =
      std::partition_point(nodes_.begin(), nodes_.end(), [&](const Node& other) { return other.id < node.parent; });
  return found != nodes_.end() && found->id == node.parent && node.parent < node.id ? &*found : nullptr;
}

void ExecutionTrace::finish() && {
  // Children are written before their parents, but numbered after them.
  std::sort(nodes_.begin(), nodes_.end(), [](const Node& a, const Node& b) { return a.id < b.id; });
  for (const Node& node : nodes_) {
    if (Node* parent = node.kind == kPassesOn ? parent_of(node) : nullptr) parent->kind = kOtherOp;
  }
  for (Node& node : nodes_) {
    if (const Node* parent = parent_of(node)) node.dispatcher = parent->dispatcher;
    if (!calls_.is_dispatcher(node.kind)) continue;
    if (Node* outer = std::exchange(node.dispatcher, &node)) outer->kind = kOtherOp;
  }
  std::deque<CountedOp> ops;
  for (Node& node : nodes_) {
    if (const Node* parent = parent_of(node)) node.counted = parent->counted;
    if (node.kind >= kFirstCall && calls_.counts(node.kind, node.counted)) {
      node.counted = &ops.emplace_back(CountedOp{.order = node.id, .kind = node.kind});
    }
  }
  calls_.add_to_reading(ops, Gpu::unknown, {""});
}

}  // namespace convrig::formats::pytorch
