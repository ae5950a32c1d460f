#include "workloads/formats/pytorch/traced_calls.h"

#include <algorithm>

#include "workloads/formats/call_tally.h"

namespace convrig::formats::pytorch {
namespace {

constexpr size_t kMostDistinctCalls = 1'000'000;

std::string_view explanation(TracedCalls::Lack lack) {
  return lack == TracedCalls::Lack::shapes ? "no shapes; profile with record_shapes=True"
                                           : "sizes with no stride or padding; record again with PyTorch 2.1 or later";
}

}  // namespace

std::optional<Kind> TracedCalls::plain_kind(std::string_view op) {
  if (op == "PythonDispatchMode" || op == "PythonSubclass" || op == "aten::new_empty") return kPassesOn;
  if (op == "aten::add_" || op == "aten::sum") return kBiasOp;
  const Level level = level_of(op);
  if (level == Level::none || level == Level::front || level == Level::public_op) return kOtherOp;
  return std::nullopt;
}

Kind TracedCalls::call_kind(std::string_view op, const std::string& key, int64_t line,
                            const std::function<Arguments()>& arguments) {
  if (const auto known = kinds_.find(key); known != kinds_.end()) return known->second;
  if (distinct_.size() == kMostDistinctCalls) {
    throw Error("{} has more distinct convolution calls than the limit of {}", input_.name(), kMostDistinctCalls);
  }
  Distinct& distinct = distinct_.emplace_back(Distinct{.op = std::string(op), .level = level_of(op), .line = line});
  has_gpu_backend_ |= contains(op, "cudnn") || contains(op, "miopen") || contains(op, "conv_depthwise");
  has_cpu_backend_ |= contains(op, "mkldnn");
  try {
    Arguments found = distinct.level != Level::unread ? arguments() : Arguments();
    distinct.lack = found.lack;
    if (found.lack != Lack::nothing) throw Refusal("the trace has {}", explanation(found.lack));
    distinct.call = call_of(op, name_arguments(op, std::move(found.positional)));
    distinct.call->has_strides |= found.records_strides;
    Problem layer = distinct.call->layer;
    distinct.layer_name = &layer_names_[layer];
    layer.set_layouts(Layout::nchw);
    distinct.layer_uses_tf32 = &layers_[layer];
  } catch (const Refusal& refusal) {
    distinct.refusal = refusal.what();
  }
  return kinds_[key] = static_cast<Kind>(kFirstCall + distinct_.size() - 1);
}

bool TracedCalls::counts(Kind kind, CountedOp* enclosing) {
  const Distinct& distinct = distinct_[kind - kFirstCall];
  if (distinct.level == Level::dispatcher || enclosing == nullptr) return true;
  enclosing->by_cudnn |= distinct.op.starts_with("aten::cudnn");
  return false;
}

// Only the forward operations carry PyTorch's allow_tf32, and only they show whether cuDNN ran. A backward operation
// goes by its kernels' names, then by its layer's latest forward pass, then by the latest flag of any layer.
bool TracedCalls::uses_tf32(const CountedOp& op, Gpu gpu) {
  const Distinct& distinct = distinct_[op.kind - kFirstCall];
  const Call& call = *distinct.call;
  latest_allow_tf32_ = call.allow_tf32.value_or(latest_allow_tf32_);
  if (call.layer.dtype != Dtype::f32) return false;
  std::optional<bool>& layer_uses_tf32 = *distinct.layer_uses_tf32;
  if (call.directions != std::vector{Direction::fwd}) {
    return gpu == Gpu::with_tf32 &&
           (op.has_tf32_kernel || layer_uses_tf32.value_or(op.has_library_kernel && latest_allow_tf32_));
  }
  const bool is_allowed = latest_allow_tf32_ && (op.by_cudnn || distinct.op.starts_with("aten::cudnn"));
  if (is_allowed && gpu == Gpu::unknown && !std::exchange(warned_of_gpu_, true)) warn_of_unknown_gpu(input_, reading_);
  layer_uses_tf32 = is_allowed && gpu == Gpu::with_tf32;
  return *layer_uses_tf32;
}

void TracedCalls::require_arguments(const std::deque<CountedOp>& ops) const {
  int64_t lacking = 0;
  Lack lack = Lack::nothing;
  for (const CountedOp& op : ops) {
    const Distinct& distinct = distinct_[op.kind - kFirstCall];
    if (distinct.call) return;
    if (distinct.lack == Lack::nothing) continue;
    ++lacking;
    lack = distinct.lack;
  }
  if (lacking > 0) throw Error("{} has {} but {}", input_.name(), counted(lacking, "convolution"), explanation(lack));
}

void TracedCalls::add_to_reading(std::deque<CountedOp>& ops, Gpu gpu, const std::vector<std::string>& kernel_names) {
  require_arguments(ops);
  std::stable_sort(ops.begin(), ops.end(), [](const CountedOp& a, const CountedOp& b) { return a.order < b.order; });
  CallTally tally;
  for (const CountedOp& op : ops) {
    Distinct& distinct = distinct_[op.kind - kFirstCall];
    const bool tf32 = distinct.call && uses_tf32(op, gpu);
    if (!reading_.next_item()) continue;
    if (!distinct.call) {
      ++distinct.times_refused;
      continue;
    }
    const std::vector<Direction>& directions = distinct.call->directions;
    std::vector<size_t>& positions = distinct.positions[tf32 ? 1 : 0];
    while (positions.size() < directions.size()) {
      Entry entry{.problem = distinct.call->layer,
                  .name = *distinct.layer_name,
                  .origin = input_.place(distinct.line),
                  .pytorch_op = distinct.op};
      entry.problem.dir = directions[positions.size()];
      entry.problem.epilogue = reading_.kept(distinct.call->epilogue.in(entry.problem.dir));
      if (!distinct.call->unread.empty()) reading_.cannot_state(entry.origin, distinct.call->unread);
      if (tf32) entry.problem.dtype = Dtype::tf32;
      positions.push_back(tally.position_of(std::move(entry)));
      if (!distinct.call->has_strides) warn_of_missing_strides(input_, reading_);
    }
    for (size_t i = 0; i < directions.size(); ++i) {
      const size_t slot = directions.size() > 1 ? static_cast<size_t>(directions[i]) : 0;
      tally.count(positions[i], op.time_us, kernel_names[op.kernels[slot]], directions.size() > 1);
    }
  }
  tally.add_to(reading_);
  for (const Distinct& distinct : distinct_) {
    if (distinct.times_refused == 0) continue;
    reading_.refuse(
        fmt::format("{}: {} of {}", input_.place(distinct.line), counted(distinct.times_refused, "call"), distinct.op),
        distinct.refusal);
  }
}

void warn_of_missing_strides(const Input& input, ReadContext& reading) {
  reading.messages().warn(input.name() +
                          " has no strides, so its layouts are read as nchw; traces hold them from PyTorch 2.4 on");
}

void warn_of_unknown_gpu(const Input& input, ReadContext& reading) {
  reading.messages().warn(
      input.name() +
      " allows cuDNN TF32 but names no GPU, so float is read as f32; for Ampere or later, give --dtype tf32");
}

}  // namespace convrig::formats::pytorch
