#include "core/workload.h"

#include <algorithm>

namespace convrig {
namespace {

void merge_observation(Entry& kept, const Entry& added) {
  const auto has_time = [](const Entry& entry) { return entry.observed && entry.observed->time_us > 0; };
  if (!kept.observed || (!has_time(kept) && has_time(added))) {
    kept.observed = added.observed;
  } else if (has_time(added) && added.observed->covers_both_gradients == kept.observed->covers_both_gradients) {
    const double share = static_cast<double>(added.count) / static_cast<double>(kept.count);
    kept.observed->time_us += share * (added.observed->time_us - kept.observed->time_us);
  }
}

}  // namespace

void Workload::add(Entry entry) {
  const auto [position, is_new] = positions_.try_emplace(entry.problem, entries_.size());
  if (is_new) {
    entries_.push_back(std::move(entry));
    return;
  }
  Entry& kept = entries_[position->second];
  int64_t count = 0;
  if (__builtin_add_overflow(kept.count, entry.count, &count)) throw Refusal("the count overflows 64 bits");
  kept.count = count;
  kept.first_layer_count += entry.first_layer_count;
  merge_observation(kept, entry);
  if (entry.priority_rank) {
    kept.priority_rank = std::min(*entry.priority_rank, kept.priority_rank.value_or(*entry.priority_rank));
  }
  if (kept.name.empty()) kept.name = std::move(entry.name);
  if (kept.pytorch_op.empty()) kept.pytorch_op = std::move(entry.pytorch_op);
}

bool any_fused(const std::vector<Entry>& entries) {
  return std::any_of(entries.begin(), entries.end(), [](const Entry& entry) { return entry.problem.is_fused(); });
}

std::string describe(const Entry& entry) {
  return entry.origin.empty() ? describe(entry.problem) : entry.origin + ": " + describe(entry.problem);
}

}  // namespace convrig
