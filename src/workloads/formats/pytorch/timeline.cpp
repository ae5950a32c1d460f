#include "workloads/formats/pytorch/timeline.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace convrig::formats::pytorch {
namespace {

constexpr int64_t kLongestOpNs = (int64_t{1} << 40) - 1;
constexpr size_t kMostThreads = 50'000;
constexpr size_t kNoOp = std::numeric_limits<size_t>::max();

// What a kernel's name gives away.
struct KernelTraits {
  bool is_helper = true;  // It changes a layout, pads, scales or copies.
  bool is_pytorchs = true;
  bool uses_tf32 = false;
  std::optional<Direction> gradient;
};

KernelTraits traits_of(std::string_view name) {
  if (name.empty()) return {};
  const std::string lower = to_lower(name);
  const auto has_any = [&](std::initializer_list<std::string_view> parts) {
    return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) { return contains(lower, part); });
  };
  KernelTraits traits{
      .is_helper = has_any({"tonhwc", "tonchw", "transpose", "addpadding", "tensortransform", "elementwise",
                            "subtensorop", "scalepacked", "converttensor", "init_device_workspace"}),
      .is_pytorchs = has_any({"at::native", "2at6native"}),
      .uses_tf32 = has_any({"tf32"})};
  if (has_any({"dgrad", "igemm_bwd", "bwd_data", "backward_kernel", "_conv_packed_bwd", "nonpacked_bwd"}))
    traits.gradient = Direction::bwd_data;
  if (has_any({"wgrad", "wrw", "bwd_weight", "grad_weight"})) traits.gradient = Direction::bwd_weight;
  return traits;
}

template <typename Items, typename Less>
void sort_unless_sorted(Items& items, Less less) {
  if (!std::is_sorted(items.begin(), items.end(), less)) std::stable_sort(items.begin(), items.end(), less);
}

// Old traces count whole microseconds, so something of no length at another's very end is still inside it.
bool has_ended(int64_t end, int64_t begin, bool has_length) { return end < begin || (end == begin && has_length); }

// The time in which any of several kernels ran. Those on different streams run side by side.
class BusyTime {
 public:
  // Takes kernels in order of their start, and returns what each adds.
  double add(int64_t begin_ns, float time_us) {
    const int64_t end_ns = begin_ns + std::llround(1000.0 * time_us);
    const int64_t before = std::exchange(until_ns_, std::max(until_ns_, end_ns));
    return before <= begin_ns ? time_us : static_cast<double>(until_ns_ - before) / 1000;
  }

 private:
  int64_t until_ns_ = std::numeric_limits<int64_t>::min();
};

// The same for all the rest of a device's work. One stream's kernels take turns, so only another stream hides time.
class OtherWork {
 public:
  double add(int64_t stream, int64_t begin_ns, float time_us) {
    const double added_us = busy_.add(begin_ns, time_us);
    const bool follows_its_own = stream == latest_stream_;
    if (added_us > 0) latest_stream_ = stream;
    return follows_its_own ? time_us : added_us;
  }

 private:
  BusyTime busy_;
  std::optional<int64_t> latest_stream_;  // That of the kernel which ends last.
};

}  // namespace

void Timeline::switch_to(std::string_view process, std::string_view thread) {
  if (current_ != nullptr && current_->first.second == thread && current_->first.first == process) return;
  current_ = &*threads_.try_emplace({std::string(process), std::string(thread)}).first;
  if (threads_.size() > kMostThreads) throw Error("the trace has more threads than the limit of {}", kMostThreads);
}

void Timeline::add_op(int64_t begin_ns, int64_t duration_ns, Kind kind) {
  has_ops_ = true;
  current_->second.ops.push_back(
      {begin_ns, static_cast<uint64_t>(std::clamp<int64_t>(duration_ns, 0, kLongestOpNs)), kind});
}

void Timeline::add_module(int64_t begin_ns, int64_t duration_ns, std::string_view name) {
  const int64_t end = begin_ns + std::clamp<int64_t>(duration_ns, 0, kLongestOpNs);
  current_->second.modules.push_back({begin_ns, end, valid_utf8(name)});
}

// By the modules that enclose each call, without the outermost, which is the model itself.
void Timeline::name_layers(Thread& thread, TracedCalls& calls) {
  constexpr size_t kDeepestName = 32;
  std::deque<Module>& modules = thread.modules;
  sort_unless_sorted(
      modules, [](const Module& a, const Module& b) { return a.begin != b.begin ? a.begin < b.begin : a.end > b.end; });
  std::vector<const Module*> open;
  const auto close_before = [&](int64_t time) {
    while (!open.empty() && open.back()->end <= time) open.pop_back();
  };
  auto next = modules.begin();
  for (const Op& op : thread.ops) {
    if (op.kind < kFirstCall) continue;
    for (; next != modules.end() && next->begin <= op.begin; open.push_back(&*next++)) close_before(next->begin);
    close_before(op.begin);
    std::string* name = open.empty() ? nullptr : calls.layer_name(op.kind);
    if (name == nullptr || !name->empty()) continue;
    for (size_t i = open.size() - std::clamp<size_t>(open.size() - 1, 1, kDeepestName); i < open.size(); ++i)
      *name += (name->empty() ? "" : ".") + open[i]->name;
  }
}

void Timeline::add_launch(int64_t begin_ns, int64_t correlation) {
  has_launches_ = true;
  current_->second.launches.push_back({begin_ns, correlation});
}

void Timeline::add_kernel(std::string_view device, int64_t stream, int64_t correlation, int64_t begin_ns,
                          int64_t duration_ns, std::string_view name) {
  const auto lower_half = static_cast<uint32_t>(correlation);
  const int64_t shared[] = {stream, correlation - lower_half};
  key_.assign(name).append(reinterpret_cast<const char*>(shared), sizeof shared);
  const auto [source, is_new] = source_positions_.try_emplace(key_, static_cast<uint32_t>(sources_.size()));
  if (is_new) {
    const auto named = kernel_names_.try_emplace(std::string(name), static_cast<uint32_t>(kernel_names_.size())).first;
    sources_.push_back({stream, correlation - lower_half, named->second});
  }
  auto on_device = kernels_.find(device);
  if (on_device == kernels_.end()) on_device = kernels_.try_emplace(std::string(device)).first;
  if (kernels_.size() > kMostThreads) throw Error("the trace has more devices than the limit of {}", kMostThreads);
  const float time_us = static_cast<float>(std::clamp<int64_t>(duration_ns, 0, kLongestOpNs)) / 1000;
  on_device->second.push_back({begin_ns, lower_half, time_us, source->second});
}

void Timeline::drop_calls_that_pass_on(std::deque<Op>& ops, const TracedCalls& calls) {
  std::vector<Op*> open;
  Op* call = nullptr;  // The latest dispatcher call.
  for (Op& op : ops) {
    while (!open.empty() && has_ended(open.back()->end(), op.begin, op.duration > 0)) open.pop_back();
    if (op.kind == kPassesOn && !open.empty() && open.back()->duration > 0) open.back()->kind = kOtherOp;
    open.push_back(&op);
    if (!calls.is_dispatcher(op.kind) || op.duration == 0) continue;
    // Joined traces may overlap, or repeat one another.
    if (call != nullptr && op.end() <= call->end() && op.duration < call->duration) call->kind = kOtherOp;
    call = &op;
  }
}

// Returns the host time of the thread's operations, less that of the counted ones.
double Timeline::count_ops(Thread thread, TracedCalls& calls, std::deque<CountedOp>& counted_ops,
                           std::vector<Link>& links) {
  sort_unless_sorted(thread.ops, [](const Op& a, const Op& b) {
    return a.begin != b.begin ? a.begin < b.begin : a.duration > b.duration;
  });
  sort_unless_sorted(thread.launches, [](const Launch& a, const Launch& b) { return a.begin < b.begin; });
  drop_calls_that_pass_on(thread.ops, calls);
  if (!thread.modules.empty()) name_layers(thread, calls);

  struct Frame {
    int64_t end;
    size_t counted = kNoOp;  // The innermost counted operation, this one included.
    bool is_counted = false;
    bool is_bias = false;
  };
  std::vector<Frame> open;
  const auto close_frames = [&](int64_t begin, bool has_length) {
    while (!open.empty() && has_ended(open.back().end, begin, has_length)) open.pop_back();
  };
  const auto link_launches_before = [&](int64_t time) {
    for (; !thread.launches.empty() && thread.launches.front().begin < time; thread.launches.pop_front()) {
      close_frames(thread.launches.front().begin, true);
      if (open.empty() || open.back().counted == kNoOp || open.back().is_bias) continue;
      links.emplace_back(thread.launches.front().correlation, open.back().counted);
    }
  };

  double other_us = 0;
  for (; !thread.ops.empty(); thread.ops.pop_front()) {
    const Op& op = thread.ops.front();
    link_launches_before(op.begin);
    close_frames(op.begin, op.duration > 0);
    const double time_us = static_cast<double>(op.duration) / 1000;
    const Frame parent = open.empty() ? Frame{} : open.back();
    Frame frame{.end = op.end(),
                .counted = parent.counted,
                .is_bias = parent.is_bias || (op.kind == kBiasOp && parent.is_counted)};
    if (open.empty()) other_us += time_us;
    if (op.kind >= kFirstCall &&
        calls.counts(op.kind, parent.counted != kNoOp ? &counted_ops[parent.counted] : nullptr)) {
      if (parent.counted == kNoOp) other_us -= time_us;
      frame = {.end = op.end(), .counted = counted_ops.size(), .is_counted = true};
      counted_ops.push_back({.order = op.begin, .time_us = time_us, .kind = static_cast<Kind>(op.kind)});
    }
    open.push_back(frame);
  }
  link_launches_before(std::numeric_limits<int64_t>::max());
  return std::max(other_us, 0.0);
}

// Returns the time of the kernels that belong to no counted operation.
double Timeline::attribute_kernels(std::vector<Link> links, Summary& summary) {
  std::sort(links.begin(), links.end());
  links.erase(std::unique(links.begin(), links.end()), links.end());
  std::vector<KernelTraits> traits;
  traits.reserve(summary.kernel_names.size());
  for (const std::string& name : summary.kernel_names) traits.push_back(traits_of(name));

  // By operation and direction: the time of the longest kernel that could be the convolution itself.
  std::vector<std::array<float, 3>> longest(summary.ops.size());
  std::vector<BusyTime> busy(summary.ops.size());
  double other_us = 0;
  const auto attribute = [&](const Kernel& kernel, OtherWork& others) {
    const Source& source = sources_[kernel.source];
    const int64_t correlation = source.correlation + kernel.correlation;
    const auto link = std::lower_bound(links.begin(), links.end(), Link{correlation, 0});
    const auto is_its = [&](auto other) { return other != links.end() && other->first == correlation; };
    if (!is_its(link)) other_us += others.add(source.stream, kernel.begin, kernel.time_us);
    // Joined traces repeat their correlations. Then the time is unknown.
    if (!is_its(link) || is_its(link + 1)) return;
    CountedOp& op = summary.ops[link->second];
    const KernelTraits& kind = traits[source.name];
    op.time_us += busy[link->second].add(kernel.begin, kernel.time_us);
    op.has_library_kernel |= !kind.is_pytorchs;
    op.has_tf32_kernel |= kind.uses_tf32;
    for (const Direction dir : kDirections) {
      const auto i = static_cast<size_t>(dir);
      if (kind.is_helper || (dir != Direction::fwd && kind.gradient != dir) ||
          kernel.time_us < longest[link->second][i])
        continue;
      longest[link->second][i] = kernel.time_us;
      op.kernels[i] = source.name;
    }
  };
  for (auto& [device, kernels] : kernels_) {
    sort_unless_sorted(kernels, [](const Kernel& a, const Kernel& b) { return a.begin < b.begin; });
    OtherWork others;
    for (const Kernel& kernel : kernels) attribute(kernel, others);
  }
  return other_us;
}

Timeline::Summary Timeline::summarise(TracedCalls& calls, bool on_cpu) && {
  Summary summary;
  std::vector<Link> links;
  double other_host_us = 0;
  for (auto& [key, thread] : threads_) other_host_us += count_ops(std::move(thread), calls, summary.ops, links);
  summary.kernel_names.resize(kernel_names_.size());
  for (const auto& [name, position] : kernel_names_) summary.kernel_names[position] = name;
  if (on_cpu) {
    summary.other_time_us = other_host_us;
    return summary;
  }
  for (CountedOp& op : summary.ops) op.time_us = 0;
  if (!kernels_.empty()) summary.other_time_us = attribute_kernels(std::move(links), summary);
  return summary;
}

}  // namespace convrig::formats::pytorch
