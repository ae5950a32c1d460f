#pragma once

#include "workloads/formats/pytorch/timeline.h"

namespace convrig::formats::pytorch {

/// The events of torch.profiler's Chrome trace.
class ProfilerTrace {
 public:
  ProfilerTrace(const Input& input, ReadContext& reading) : input_(input), reading_(reading), calls_(input, reading) {}

  void take_event(std::string_view json, int64_t line);
  /// An item of deviceProperties.
  void take_device(std::string_view json);
  /// ROCm's devices have a computeMajor too.
  void note_rocm() { is_rocm_ = true; }
  void finish() &&;

 private:
  struct Event;

  void take_op(const Event& event, int64_t line);

  const Input& input_;
  ReadContext& reading_;
  TracedCalls calls_;
  Timeline timeline_;
  std::string key_;
  std::optional<int64_t> compute_major_;
  bool is_rocm_ = false;
};

}  // namespace convrig::formats::pytorch
