#pragma once

#include <deque>
#include <functional>

#include "workloads/formats/pytorch/operation.h"
#include "workloads/formats/read_context.h"

// What profiler traces and execution traces share: which operations count, and how those become a workload.
namespace convrig::formats::pytorch {

/// What an operation is to us, in 24 bits: one of these, or from kFirstCall on a distinct convolution call.
using Kind = uint32_t;
inline constexpr Kind kOtherOp = 0;
/// Below a convolution, it shows that the call was passed on, or had fake tensors, and so computed nothing itself.
inline constexpr Kind kPassesOn = 1;
/// Below a convolution, it adds the bias or sums its gradient.
inline constexpr Kind kBiasOp = 2;
inline constexpr Kind kFirstCall = 3;

/// A convolution operation that counts.
struct CountedOp {
  int64_t order = 0;   ///< Its start, or its node's id.
  double time_us = 0;  ///< 0 if unknown.
  Kind kind = kOtherOp;
  /// Among the trace's kernel names: the longest kernel, and the longest named for bwd_data and for bwd_weight.
  std::array<uint32_t, 3> kernels{};
  bool by_cudnn = false;            ///< A cuDNN operation ran it, which only the forward pass shows.
  bool has_library_kernel = false;  ///< It launched a GPU kernel that is not PyTorch's own.
  bool has_tf32_kernel = false;
};

/// What a trace says of its GPU.
enum class Gpu { unknown, with_tf32, without_tf32 };

class TracedCalls {
 public:
  /// Why a trace may have no arguments for a call.
  enum class Lack { nothing, shapes, values };
  struct Arguments {
    std::vector<Argument> positional;
    Lack lack = Lack::nothing;
    bool records_strides = false;  ///< Even so, an opaque tensor has none.
  };

  TracedCalls(const Input& input, ReadContext& reading) : input_(input), reading_(reading) {}

  /// Nothing for an operation that needs `call_kind`.
  static std::optional<Kind> plain_kind(std::string_view op);
  /// `arguments` may throw a Refusal, and is called only for a `key` that is new.
  Kind call_kind(std::string_view op, const std::string& key, int64_t line,
                 const std::function<Arguments()>& arguments);

  /// Takes a convolution operation, with the counted one that encloses it, if any. Whether it counts too.
  bool counts(Kind kind, CountedOp* enclosing);
  /// Such a call within another shows that the outer one only passed it on, as under torch.func's transforms.
  bool is_dispatcher(Kind kind) const {
    return kind >= kFirstCall && distinct_[kind - kFirstCall].level == Level::dispatcher;
  }
  /// The name that all the calls of this call's layer share, at first empty. Null for a call that was refused.
  std::string* layer_name(Kind kind) { return distinct_[kind - kFirstCall].layer_name; }
  bool has_gpu_backend() const { return has_gpu_backend_; }
  bool has_cpu_backend() const { return has_cpu_backend_; }

  /// Adds the operations' problems, in order of time. `kernel_names[0]` is empty. Throws an Error, which says how to
  /// record them, if the trace holds the arguments of none.
  void add_to_reading(std::deque<CountedOp>& ops, Gpu gpu, const std::vector<std::string>& kernel_names);

 private:
  struct Distinct {
    std::string op;
    Level level = Level::none;
    int64_t line = 0;
    std::optional<Call> call;
    Lack lack = Lack::nothing;
    std::string refusal;
    int64_t times_refused = 0;
    /// Shared by the calls of one layer: whether its latest forward pass could use TF32.
    std::optional<bool>* layer_uses_tf32 = nullptr;
    std::string* layer_name = nullptr;
    /// In the tally, for f32 and for tf32, and by direction.
    std::array<std::vector<size_t>, 2> positions;
  };

  bool uses_tf32(const CountedOp& op, Gpu gpu);
  void require_arguments(const std::deque<CountedOp>& ops) const;

  const Input& input_;
  ReadContext& reading_;
  std::deque<Distinct> distinct_;
  std::unordered_map<std::string, Kind> kinds_;
  std::unordered_map<Problem, std::optional<bool>, ProblemHash> layers_;
  std::unordered_map<Problem, std::string, ProblemHash> layer_names_;
  bool latest_allow_tf32_ = true;  // PyTorch's default.
  bool has_gpu_backend_ = false;
  bool has_cpu_backend_ = false;
  bool warned_of_gpu_ = false;
};

void warn_of_missing_strides(const Input& input, ReadContext& reading);
void warn_of_unknown_gpu(const Input& input, ReadContext& reading);

}  // namespace convrig::formats::pytorch
