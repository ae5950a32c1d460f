#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/problem.h"

namespace convrig {

/// What a trace, log or find-db saw one call take.
struct Observation {
  double time_us = 0;  ///< 0 where only the kernel is known.
  std::string kernel;
  /// One backward operation computed both gradients, so bwd_data and bwd_weight each carry the time of the two.
  bool covers_both_gradients = false;
};

/// A problem, how often a workload runs it, and extras that are no part of its identity.
struct Entry {
  Problem problem;
  int64_t count = 1;
  std::string name;    ///< The layer's.
  std::string origin;  ///< Where it first appeared: "file:line".
  std::optional<Observation> observed;
  std::optional<int64_t> priority_rank;  ///< 1 matters most.
  std::string pytorch_op;
  /// How many of `count` are a built-in model's first layer, whose input needs no gradient.
  int64_t first_layer_count = 0;
};

/// Distinct problems, in order of first appearance.
class Workload {
 public:
  /// Adds the entry, or merges it into an equal problem: counts add up, the lowest priority_rank stands, observed times
  /// are averaged by count, and the first of every other extra stands. Throws a Refusal if the count overflows.
  void add(Entry entry);

  const std::vector<Entry>& entries() const { return entries_; }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }

 private:
  std::vector<Entry> entries_;
  std::unordered_map<Problem, size_t, ProblemHash> positions_;
};

bool any_fused(const std::vector<Entry>& entries);

/// The problem, and its origin if that is known: how a message names an entry.
std::string describe(const Entry& entry);

}  // namespace convrig
