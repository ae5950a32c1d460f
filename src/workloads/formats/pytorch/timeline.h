#pragma once

#include <deque>
#include <map>

#include "workloads/formats/pytorch/traced_calls.h"

namespace convrig::formats::pytorch {

/// A profiler trace's operations, launches and kernels, in 16 or 20 bytes each. They come in no order, and a
/// convolution's kernels may be at the other end of the file, so nothing can be settled before the last one.
class Timeline {
 public:
  /// Later operations and launches are on this thread.
  void switch_to(std::string_view process, std::string_view thread);
  void add_op(int64_t begin_ns, int64_t duration_ns, Kind kind);
  void add_launch(int64_t begin_ns, int64_t correlation);
  /// The forward pass of an nn.Module, which names the convolutions within it.
  void add_module(int64_t begin_ns, int64_t duration_ns, std::string_view name);
  /// A copy or a fill has no name.
  void add_kernel(std::string_view device, int64_t stream, int64_t correlation, int64_t begin_ns, int64_t duration_ns,
                  std::string_view name);

  bool has_ops() const { return has_ops_; }
  bool has_gpu_work() const { return has_launches_ || !kernels_.empty(); }

  struct Summary {
    std::deque<CountedOp> ops;
    std::vector<std::string> kernel_names;
    std::optional<double> other_time_us;
  };
  /// Finds the operations that count, and their time: that in which any of their kernels ran, or with `on_cpu` their
  /// own.
  Summary summarise(TracedCalls& calls, bool on_cpu) &&;

 private:
  struct Op {
    int64_t begin;
    uint64_t duration : 40;
    uint64_t kind : 24;
    int64_t end() const { return begin + static_cast<int64_t>(duration); }
  };
  struct Launch {
    int64_t begin;
    int64_t correlation;
  };
#pragma pack(push, 4)
  struct Kernel {
    int64_t begin;
    uint32_t correlation;  ///< Its lower half.
    float time_us;
    uint32_t source;  ///< Among sources_.
  };
#pragma pack(pop)
  /// What many kernels share.
  struct Source {
    int64_t stream;
    int64_t correlation;  ///< Its upper half.
    uint32_t name;
  };
  struct Module {
    int64_t begin;
    int64_t end;
    std::string name;
  };
  struct Thread {
    std::deque<Module> modules;
    std::deque<Op> ops;
    std::deque<Launch> launches;
  };
  /// A launch's correlation, and the position of the counted operation that made it.
  using Link = std::pair<int64_t, size_t>;

  static void drop_calls_that_pass_on(std::deque<Op>& ops, const TracedCalls& calls);
  static void name_layers(Thread& thread, TracedCalls& calls);
  static double count_ops(Thread thread, TracedCalls& calls, std::deque<CountedOp>& counted_ops,
                          std::vector<Link>& links);
  double attribute_kernels(std::vector<Link> links, Summary& summary);

  std::map<std::pair<std::string, std::string>, Thread> threads_;
  decltype(threads_)::value_type* current_ = nullptr;
  std::map<std::string, std::deque<Kernel>, std::less<>> kernels_;  ///< By device.
  std::unordered_map<std::string, uint32_t> kernel_names_{{"", 0}};
  std::vector<Source> sources_;
  std::unordered_map<std::string, uint32_t> source_positions_;
  std::string key_;
  bool has_ops_ = false;
  bool has_launches_ = false;
};

}  // namespace convrig::formats::pytorch
