#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/workload.h"
#include "support/messages.h"

namespace convrig {

/// Part `index` of `total`, from 1.
struct Shard {
  int64_t index = 1;
  int64_t total = 1;
};

/// Reads "I/N". Throws an Error.
Shard parse_shard(std::string_view text);

/// For each cost, the part (from 1) that gets it. The parts are balanced, and depend on nothing but the arguments.
std::vector<int64_t> assign_shards(const std::vector<double>& costs, int64_t total);

/// The selection flags that act on a whole workload, in the order in which they apply. An empty list changes nothing.
struct Selection {
  std::vector<Direction> directions;
  bool training = false;
  std::vector<int64_t> batch_sizes;
  std::vector<Dtype> dtypes;
  std::vector<Layout> layouts;
  std::optional<int64_t> top;
  std::optional<Shard> shard;
};

/// A problem that a new batch size makes invalid is reported as left out.
Workload select(Workload workload, const Selection& selection, Messages& messages);

/// Roughly how long a problem takes to check and time, in arbitrary units.
double estimated_cost(const Problem& problem);

}  // namespace convrig
