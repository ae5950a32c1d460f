#pragma once

#include "workloads/formats/pytorch/traced_calls.h"

namespace convrig::formats::pytorch {

/// The nodes of an ExecutionTraceObserver's file. They have parents, and no times.
class ExecutionTrace {
 public:
  ExecutionTrace(const Input& input, ReadContext& reading) : input_(input), reading_(reading), calls_(input, reading) {}

  void take_node(std::string_view json, int64_t line);
  void finish() &&;

 private:
  struct Node {
    int64_t id;
    int64_t parent;
    Kind kind;
    CountedOp* counted = nullptr;  ///< The innermost counted operation, this one included.
    Node* dispatcher = nullptr;    ///< Likewise the innermost dispatcher call.
  };

  Node* parent_of(const Node& node);

  const Input& input_;
  ReadContext& reading_;
  TracedCalls calls_;
  std::deque<Node> nodes_;
};

}  // namespace convrig::formats::pytorch
