#pragma once

#include <deque>

#include "support/record.h"
#include "workloads/formats/onnx/reader/node.h"

namespace convrig::onnx_reader {

/// A model's convolutions, to be matched with the calls in a profile.
class ProfiledModel {
 public:
  /// Throws an Error past a limit.
  explicit ProfiledModel(const onnx::ModelProto& model);

  /// The problem's record for a call with `name`, `op`, `type`, `input`, `output`, `second_input` and `has_vector`; or
  /// one with `refusal`. It has `unread` if the runtime fused something that is not read, and `rounded` for nchwc.
  Record answer(const Record& call) const;

 private:
  struct Kept {
    Node node;
    int64_t position = -1;  ///< Among the main graph's nodes, as the runtime counts them.
  };

  static Record problem_record(const Kept& kept, const Record& call);

  std::deque<Tensor> tensors_;
  std::deque<onnx::AttributeProto> attributes_;
  std::multimap<std::string, Kept> convolutions_;  ///< By name, which is empty for many.
};

}  // namespace convrig::onnx_reader
