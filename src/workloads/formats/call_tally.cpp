#include "workloads/formats/call_tally.h"

#include <algorithm>
#include <cmath>

namespace convrig::formats {
namespace {

constexpr size_t kMostSamples = 1024;

}  // namespace

size_t CallTally::position_of(Entry entry) {
  validate(entry.problem);
  const auto [position, is_new] = positions_.try_emplace(entry.problem, rows_.size());
  entry.count = 0;
  if (is_new) rows_.push_back({.entry = std::move(entry)});
  return position->second;
}

void CallTally::count(size_t position, double time_us, std::string_view kernel, bool covers_both_gradients) {
  Row& row = rows_[position];
  ++row.entry.count;
  if (row.last_kernel == nullptr || *row.last_kernel != kernel) row.last_kernel = &*kernels_.emplace(kernel).first;
  Samples& samples = row.samples[covers_both_gradients ? 1 : 0];
  if (time_us <= 0 || samples.seen++ % samples.step != 0) return;
  samples.kept.push_back({time_us, row.last_kernel});
  if (samples.kept.size() < kMostSamples) return;
  for (size_t i = 0; i < kMostSamples / 2; ++i) samples.kept[i] = samples.kept[2 * i];
  samples.kept.resize(kMostSamples / 2);
  samples.step *= 2;
}

std::vector<Entry> CallTally::take_entries() {
  std::vector<Entry> entries;
  for (Row& row : rows_) {
    if (row.entry.count == 0) continue;
    const bool both = row.samples[0].kept.empty();
    std::vector<Sample>& kept = row.samples[both ? 1 : 0].kept;
    std::sort(kept.begin(), kept.end(), [](const Sample& a, const Sample& b) { return a.time_us < b.time_us; });
    if (!kept.empty()) {
      const Sample& lower = kept[(kept.size() - 1) / 2];
      const double median = lower.time_us / 2 + kept[kept.size() / 2].time_us / 2;
      row.entry.observed = {std::max(std::round(median * 1000), 1.0) / 1000, *lower.kernel, both};
    }
    entries.push_back(std::move(row.entry));
  }
  rows_.clear();
  positions_.clear();
  return entries;
}

void CallTally::add_to(ReadContext& reading) {
  for (Entry& entry : take_entries()) reading.add(std::move(entry));
}

}  // namespace convrig::formats
