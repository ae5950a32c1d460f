#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>
#include <vector>

#include "support/names.h"

// What became of a program's convolutions under a plan. Each process writes into one folder, and counts in a mapped
// file, so that nothing is lost however the process ends.
namespace convrig::plan {

enum class Fate {
  routed,
  kept,       ///< The plan leaves it to PyTorch.
  missed,     ///< The plan lacks it.
  fell_back,  ///< The plan has a kernel, which could not be used.
  differed,   ///< Its kernel disagreed with PyTorch's.
};

using Counter = std::atomic<int64_t>;

/// One process's side. Thread-safe.
class Tally {
 public:
  explicit Tally(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// `subject` is a layer or a cause. If the folder cannot be written, the counts only go unseen.
  Counter& counter(Fate fate, const std::string& subject);

 private:
  void open();

  std::mutex mutex_;
  std::filesystem::path folder_;
  std::string stem_;
  Counter* counters_ = nullptr;
  Counter unseen_;
  std::map<std::pair<Fate, std::string>, Counter*> known_;
};

/// The sum over all processes.
struct Totals {
  std::map<Fate, std::map<std::string, int64_t>> counts;

  int64_t of(Fate fate) const;
  /// For the user, once the program has ended. `cure` is the command that adds to the plan.
  std::vector<std::string> describe(std::string_view cure) const;
};

Totals read_totals(const std::filesystem::path& folder);

}  // namespace convrig::plan

template <>
inline constexpr auto convrig::kNames<convrig::plan::Fate> =
    std::to_array<std::string_view>({"routed", "kept", "missed", "fell_back", "differed"});
