#include "workloads/formats/write_context.h"

#include <algorithm>

namespace convrig::formats {
namespace {

int64_t tensors_in(Layout layout, const Problem& problem) {
  const Layout layouts[] = {problem.layout, problem.filter_layout, problem.out_layout};
  return std::count(std::begin(layouts), std::end(layouts), layout);
}

}  // namespace

void WriteContext::for_each(const Workload& workload, const std::function<void(const Entry&)>& write) {
  for (const Entry& entry : workload) {
    try {
      require_statable(entry.problem);
      write(entry);
      ++entries_written_;
    } catch (const Refusal& refusal) {
      messages_.left_out(describe(entry), refusal.what());
    }
  }
}

Workload WriteContext::restated(const Workload& workload, const std::function<Problem(const Problem&)>& restate) {
  Workload result;
  for (const Entry& original : workload) {
    try {
      require_statable(original.problem);
      Entry entry = original;
      entry.problem = restate(original.problem);
      validate(entry.problem);
      note_changes(original.problem, entry.problem);
      result.add(std::move(entry));
    } catch (const Refusal& refusal) {
      messages_.left_out(describe(original), refusal.what());
    }
  }
  return result;
}

void WriteContext::require_statable(const Problem& problem) const {
  if (!problem.is_fused() || states_epilogues_) return;
  throw Refusal("convrig writes no epilogue in the {} format; without --fused, it writes the convolution", format_);
}

void WriteContext::note_changes(const Problem& original, const Problem& stated) {
  if (stated.rank() != original.rank()) dropped("these 1D problems: they are written as 2D with a height of 1");
  if (stated.transposed != original.transposed) {
    dropped("these transposed layers: each is written as the ordinary convolution that computes it");
  } else if (!std::equal(original.axes.rbegin(), original.axes.rend(), stated.axes.rbegin())) {
    dropped("every end pad: some are written as others that give the same output");
  }
  const auto gained = [&](Layout layout) { return tensors_in(layout, stated) - tensors_in(layout, original); };
  if (gained(Layout::nchw) == 0 && gained(Layout::gnhwc) != 0) {
    dropped("both nhwc and gnhwc here: where they are the same memory, one is written for the other");
  } else if (original.has_mixed_layouts() && !stated.has_mixed_layouts()) {
    dropped("these mixed layouts: one is written for all three tensors");
  }
}

void WriteContext::drop_usage(const Entry& entry) {
  if (entry.count > 1) dropped("counts: each problem is written once");
  if (entry.observed) dropped("observed times and kernels");
}

void WriteContext::dropped(std::string_view what) {
  messages_.warn(fmt::format("the {} format has no place for {}", format_, what));
}

Problem without_gnhwc(Problem problem, std::string_view tool) {
  for (Layout* layout : {&problem.layout, &problem.out_layout}) {
    if (*layout != Layout::gnhwc) continue;
    if (problem.groups > 1) throw Refusal("{} has no gnhwc layout", tool);
    *layout = Layout::nhwc;
  }
  if (problem.filter_layout == Layout::gnhwc) problem.filter_layout = Layout::nhwc;  // Both are GKYXC.
  return problem;
}

}  // namespace convrig::formats
