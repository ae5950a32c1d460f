#include "runtime/plan/tally.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "support/record.h"
#include "support/text.h"

namespace convrig::plan {
namespace {

constexpr size_t kMostCounters = 1 << 16;
constexpr size_t kMostListed = 10;

void list_most_frequent(const std::map<std::string, int64_t>& counts, std::vector<std::string>& lines) {
  std::vector<std::pair<std::string, int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& item) { return item.second; });
  for (size_t i = 0; i < std::min(sorted.size(), kMostListed); ++i)
    lines.push_back(fmt::format("  {} ({})", sorted[i].first, counted(sorted[i].second, "call")));
  if (sorted.size() > kMostListed) lines.push_back(fmt::format("  and {} more", sorted.size() - kMostListed));
}

}  // namespace

void Tally::open() {
  stem_ = folder_ / "tally-XXXXXX";
  const int file = ::mkostemp(stem_.data(), O_CLOEXEC);
  if (file < 0) return;
  constexpr size_t kBytes = kMostCounters * sizeof(Counter);
  // Allocated, not just reserved: on a full disk, touching a reserved page would kill the program.
  if (::posix_fallocate(file, 0, kBytes) == 0) {
    void* memory = ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory != MAP_FAILED) counters_ = static_cast<Counter*>(memory);
  }
  ::close(file);
}

Counter& Tally::counter(Fate fate, const std::string& subject) {
  const std::lock_guard lock(mutex_);
  if (const auto found = known_.find({fate, subject}); found != known_.end()) return *found->second;
  if (stem_.empty()) open();
  const size_t position = known_.size();
  if (counters_ == nullptr || position == kMostCounters) return unseen_;
  Record record;
  record.add("counter", static_cast<int64_t>(position));
  record.add_text("fate", name(fate));
  record.add_text("subject", valid_utf8(subject));
  std::ofstream(stem_ + ".subjects", std::ios::app) << to_json(record) + '\n';
  return *(known_[{fate, subject}] = counters_ + position);
}

Totals read_totals(const std::filesystem::path& folder) {
  Totals totals;
  std::error_code ignored;
  for (std::filesystem::path path : std::filesystem::directory_iterator(folder, ignored)) {
    if (path.extension() != ".subjects") continue;
    std::ifstream subjects(path);
    std::ifstream counters(path.replace_extension(), std::ios::binary);
    // A last line without its newline is still being written.
    for (std::string line; std::getline(subjects, line) && !subjects.eof();) {
      const Record record = record_from_json(line);
      int64_t count = 0;
      counters.seekg(record.integer("counter").value_or(0) * std::streamoff{sizeof count});
      counters.read(reinterpret_cast<char*>(&count), sizeof count);
      if (count > 0) totals.counts[parse_named<Fate>(record.text("fate"), "fate")][record.text("subject")] += count;
    }
  }
  return totals;
}

int64_t Totals::of(Fate fate) const {
  int64_t sum = 0;
  if (!counts.contains(fate)) return sum;
  for (const auto& [subject, count] : counts.at(fate)) sum += count;
  return sum;
}

std::vector<std::string> Totals::describe(std::string_view cure) const {
  const int64_t all = of(Fate::routed) + of(Fate::kept) + of(Fate::missed) + of(Fate::fell_back) + of(Fate::differed);
  if (all == 0) return {"routed nothing: no convolution went through PyTorch's aten::convolution or its backward pass"};
  std::vector<std::string> lines{fmt::format("routed {} of {}", of(Fate::routed), counted(all, "call"))};
  if (counts.contains(Fate::kept))
    lines.push_back(fmt::format("the plan leaves {} to PyTorch", counted(of(Fate::kept), "call")));
  if (counts.contains(Fate::fell_back)) {
    lines.push_back(fmt::format("{} fell back to PyTorch:", counted(of(Fate::fell_back), "call")));
    list_most_frequent(counts.at(Fate::fell_back), lines);
  }
  if (counts.contains(Fate::missed)) {
    lines.push_back(
        fmt::format("missed {} that the plan lacks:", counted(std::ssize(counts.at(Fate::missed)), "shape")));
    list_most_frequent(counts.at(Fate::missed), lines);
    lines.push_back(fmt::format("to add them: {}", cure));
  }
  if (counts.contains(Fate::differed)) {
    for (const auto& [layer, count] : counts.at(Fate::differed)) lines.push_back("differs from PyTorch: " + layer);
  }
  return lines;
}

}  // namespace convrig::plan
