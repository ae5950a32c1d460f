#include "core/selection.h"

#include <algorithm>
#include <numeric>
#include <queue>
#include <set>
#include <tuple>
#include <utility>

#include "core/epilogue_filter.h"

namespace convrig {
namespace {

// The entries of one convolution, by direction. A direction has several only if their epilogues differ.
using LayerEntries = std::array<std::vector<const Entry*>, kDirections.size()>;

std::vector<LayerEntries> group_by_layer(const Workload& workload) {
  std::vector<LayerEntries> layers;
  std::unordered_map<Problem, size_t, ProblemHash> positions;
  for (const Entry& entry : workload) {
    Problem layer = bare(entry.problem);
    layer.dir = Direction::fwd;
    const auto [position, is_new] = positions.try_emplace(std::move(layer), layers.size());
    if (is_new) layers.emplace_back();
    layers[position->second][static_cast<size_t>(entry.problem.dir)].push_back(&entry);
  }
  return layers;
}

// The forward entries; for a layer seen only backward, the direction that ran most often.
const std::vector<const Entry*>& counting_entries(const LayerEntries& layer) {
  const auto calls = [&](size_t dir) {
    return std::accumulate(layer[dir].begin(), layer[dir].end(), 0.0,
                           [](double sum, const Entry* entry) { return sum + static_cast<double>(entry->count); });
  };
  return !layer[0].empty() ? layer[0] : calls(1) >= calls(2) ? layer[1] : layer[2];
}

Entry in_direction(const LayerEntries& layer, const Entry& counting, Direction dir) {
  // A bwd_data does not show whether its layer has a bias.
  const Entry& telling = counting.problem.dir == Direction::bwd_data && !layer[2].empty() ? *layer[2][0] : counting;
  Entry entry = counting;
  entry.observed.reset();
  entry.pytorch_op.clear();
  entry.problem.dir = dir;
  entry.problem.epilogue = telling.problem.epilogue.in(dir);
  for (const Entry* seen : layer[static_cast<size_t>(dir)]) {
    if (seen->problem == entry.problem) entry = *seen;
  }
  entry.count = counting.count;
  return entry;
}

Workload in_directions(const Workload& workload, const Selection& selection) {
  Workload result;
  for (const LayerEntries& layer : group_by_layer(workload)) {
    for (const Direction dir : kDirections) {
      const bool named = std::count(selection.directions.begin(), selection.directions.end(), dir) > 0;
      if (!named && !selection.directions.empty()) continue;
      for (const Entry* counting : counting_entries(layer)) {
        Entry entry = in_direction(layer, *counting, dir);
        if (selection.training && dir == Direction::bwd_data) entry.count -= counting->first_layer_count;
        if (entry.count > 0) result.add(std::move(entry));
      }
    }
  }
  return result;
}

constexpr size_t kMostMultipliedProblems = 1'000'000;

// In order of first appearance.
template <typename Value>
std::vector<Value> distinct_values(std::vector<Value> values) {
  std::set<Value> seen;
  std::erase_if(values, [&](const Value& value) { return !seen.insert(value).second; });
  return values;
}

template <typename Value>
size_t distinct_count(const std::vector<Value>& values) {
  return std::max<size_t>(distinct_values(values).size(), 1);
}

template <typename Value, typename Assign>
Workload with_each(Workload workload, const std::vector<Value>& values, Messages& messages, Assign assign) {
  if (values.empty()) return workload;
  Workload result;
  const std::vector<Value> distinct = distinct_values(values);
  for (const Entry& original : workload) {
    for (const Value& value : distinct) {
      Entry entry = original;
      assign(entry.problem, value);
      if (entry.problem != original.problem) entry.observed.reset();
      try {
        validate(entry.problem);
        result.add(entry);
      } catch (const Refusal& refusal) {
        messages.left_out(describe(entry), refusal.what());
      }
    }
  }
  return result;
}

// Sorts first: entries with an observed time, then those with a priority rank, then the rest.
std::tuple<int, double> unimportance(const Entry& entry) {
  const auto count = static_cast<double>(entry.count);
  if (entry.observed && entry.observed->time_us > 0) return {0, -count * entry.observed->time_us};
  if (entry.priority_rank) return {1, static_cast<double>(*entry.priority_rank)};
  return {2, -count * flops(entry.problem)};
}

Workload most_important(const Workload& workload, int64_t top) {
  std::vector<std::pair<std::tuple<int, double>, size_t>> ranking;
  for (const Entry& entry : workload) ranking.emplace_back(unimportance(entry), ranking.size());
  std::sort(ranking.begin(), ranking.end());
  ranking.resize(std::min(ranking.size(), static_cast<size_t>(top)));
  Workload result;
  for (const auto& [rank, position] : ranking) result.add(workload.entries()[position]);
  return result;
}

Workload one_shard(const Workload& workload, const Shard& shard) {
  std::vector<double> costs;
  for (const Entry& entry : workload) costs.push_back(estimated_cost(entry.problem));
  const std::vector<int64_t> parts = assign_shards(costs, shard.total);
  Workload result;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i] == shard.index) result.add(workload.entries()[i]);
  }
  return result;
}

}  // namespace

Shard parse_shard(std::string_view text) {
  const auto parts = split(text, '/');
  const auto index = to_integer(parts.front());
  const auto total = to_integer(parts.back());
  if (parts.size() != 2 || !index || !total || *index < 1 || *index > *total) {
    throw Error("--shard is {}; expected I/N with I from 1 to N, such as 2/8", in_quotes(text));
  }
  return {*index, *total};
}

std::vector<int64_t> assign_shards(const std::vector<double>& costs, int64_t total) {
  std::vector<size_t> order(costs.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return costs[a] > costs[b]; });

  using Load = std::pair<double, int64_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> lightest;
  for (int64_t part = 1; part <= std::min(total, std::ssize(costs)); ++part) lightest.emplace(0, part);
  std::vector<int64_t> parts(costs.size());
  for (const size_t i : order) {
    const auto [load, part] = lightest.top();
    lightest.pop();
    parts[i] = part;
    lightest.emplace(load + costs[i], part);
  }
  return parts;
}

double estimated_cost(const Problem& problem) {
  // Moving a byte takes about as long as this many operations, and listing and building kernels as long as the other.
  constexpr double kFlopsPerByte = 50;
  constexpr double kFlopsPerProblem = 2e9;
  return kFlopsPerProblem + flops(problem) + kFlopsPerByte * bytes(problem);
}

Workload select(Workload workload, const Selection& selection, Messages& messages) {
  if (selection.training || !selection.directions.empty()) workload = in_directions(workload, selection);
  const size_t variants =
      distinct_count(selection.batch_sizes) * distinct_count(selection.dtypes) * distinct_count(selection.layouts);
  if (variants > 1 && workload.size() * variants > kMostMultipliedProblems) {
    throw Error("--batch-size, --dtype and --layout make {} problems of {}, and the limit is {}",
                workload.size() * variants, workload.size(), kMostMultipliedProblems);
  }
  if (variants > 1 && selection.top && std::cmp_less(*selection.top, workload.size() * variants)) {
    messages.warn(fmt::format(
        "--top counts each batch size, dtype and layout of a layer as a problem of its own; for the top {0} in all {1} "
        "variants, choose them first: convrig convert SOURCE --top {0} -o top.jsonl",
        *selection.top, variants));
  }
  workload = with_each(std::move(workload), selection.batch_sizes, messages, [](Problem& p, int64_t n) { p.n = n; });
  workload = with_each(std::move(workload), selection.dtypes, messages, [](Problem& p, Dtype t) { p.dtype = t; });
  workload =
      with_each(std::move(workload), selection.layouts, messages, [](Problem& p, Layout l) { p.set_layouts(l); });
  if (selection.top) workload = most_important(workload, *selection.top);
  if (selection.shard) workload = one_shard(workload, *selection.shard);
  return workload;
}

}  // namespace convrig
