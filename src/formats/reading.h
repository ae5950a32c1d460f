#pragma once

#include <limits>
#include <string>

#include "core/messages.h"
#include "core/workload.h"

namespace convrig::formats {

struct ReadOptions {
  std::string from;  ///< A format's name; empty to go by the content.
  /// Which commands, rows or operations to read: 1-based, inclusive, and counted on through all sources.
  int64_t start = 1;
  int64_t end = std::numeric_limits<int64_t>::max();
  /// --fwd-only and its kin; empty for all.
  std::vector<Direction> only;
};

/// Where readers put what they find.
class Reading {
 public:
  Reading(ReadOptions options, Messages& messages) : options_(std::move(options)), messages_(messages) {}

  const ReadOptions& options() const { return options_; }
  Messages& messages() { return messages_; }

  /// Call once for each command, row or operation that is a convolution, good or bad. False if it is outside --start
  /// and --end: then neither add nor refuse it.
  bool next_item() { return ++items_ >= options_.start && items_ <= options_.end; }
  /// Validates the problem (so it may throw a Refusal), and keeps the entry if its direction is wanted.
  void add(Entry entry);
  void refuse(std::string_view place, std::string_view cause) { messages_.left_out(place, cause); }
  /// Says why a source may hold no convolution, or what it held instead. Shown only if it turns out to hold none.
  void explain_emptiness(std::string reason) { emptiness_ = std::move(reason); }

  int64_t items() const { return items_; }
  /// How many valid entries were offered, wanted or not.
  int64_t entries_seen() const { return entries_seen_; }
  std::string take_emptiness() { return std::exchange(emptiness_, {}); }
  Workload take_workload() { return std::move(workload_); }

 private:
  ReadOptions options_;
  Messages& messages_;
  Workload workload_;
  int64_t items_ = 0;
  int64_t entries_seen_ = 0;
  std::string emptiness_;
};

}  // namespace convrig::formats
