#include "models/results/cells.h"

#include <algorithm>

namespace convrig::models {
namespace {

// Agreement of its layers is evidence where its outputs are none.
bool passes_blindly(const ModelResult& result) {
  return result.verdict == ModelVerdict::pass && result.blind && !result.layers_compared;
}

std::string verdict_cell(const ModelResult& result) {
  if (result.verdict == ModelVerdict::not_comparable) return "not comparable";
  return std::string(name(result.verdict)) + (passes_blindly(result) ? " (blind)" : "");
}

std::string speedup_cell(const ModelResult& result) {
  if (!result.speedup) return "";
  const auto& [ratio, low, high] = *result.speedup;
  return fmt::format("{:#.3g}x{}{}", ratio, low && high ? fmt::format(" ({:#.3g} to {:#.3g})", *low, *high) : "",
                     result.noisy ? ", noisy" : "");
}

std::string tightest_cell(const ModelResult& result) {
  if (result.equal) return "equal";
  if (const std::optional<int> t = result.tightest()) return std::to_string(*t);
  return result.verdict == ModelVerdict::wrong ? "none" : "";
}

void drop_empty_columns(Cells& cells) {
  for (size_t column = cells[0].size(); column-- > 0;) {
    if (std::any_of(cells.begin() + 1, cells.end(), [&](const auto& row) { return !row[column].empty(); })) continue;
    for (auto& row : cells) row.erase(row.begin() + static_cast<ptrdiff_t>(column));
  }
}

}  // namespace

Cells result_cells(const std::vector<ModelResult>& results) {
  Cells cells{{"model", "verdict", "tightest t", "max diff", "speed-up (95 %)", "layers", "note"}};
  for (const ModelResult& result : results) {
    cells.push_back({result.model, verdict_cell(result), tightest_cell(result),
                     result.max_diff ? fmt::format("{:.3g}", *result.max_diff) : "", speedup_cell(result),
                     result.layer             ? fmt::format("differ at line {}", result.layer->line)
                     : result.layers_compared ? fmt::format("{} agree", *result.layers_compared)
                                              : "",
                     result.message});
  }
  drop_empty_columns(cells);
  return cells;
}

Cells score_cells(const std::vector<Score>& scores) {
  Cells cells{{"t", "passing", "S(t)", "ES(t)"}};
  for (const Score& score : scores) {
    cells.push_back({std::to_string(score.t), std::to_string(score.passing), fmt::format("{:.6f}", score.s),
                     fmt::format("{:.6f}", score.es)});
  }
  return cells;
}

std::string count_verdicts(const std::vector<ModelResult>& results) {
  const auto count = [&](ModelVerdict verdict) {
    return std::count_if(results.begin(), results.end(),
                         [&](const ModelResult& result) { return result.verdict == verdict; });
  };
  const auto blind = std::count_if(results.begin(), results.end(), passes_blindly);
  const bool one_tolerance =
      !results.empty() && std::all_of(results.begin(), results.end(), [&](const ModelResult& result) {
        return result.tolerance == results[0].tolerance;
      });
  return fmt::format("{}{}: {} pass{}, {} wrong, {} failed, {} not comparable", counted(std::ssize(results), "model"),
                     one_tolerance ? fmt::format(" at t = {}", results[0].tolerance) : "", count(ModelVerdict::pass),
                     blind > 0 ? fmt::format(" ({} of them blind)", blind) : "", count(ModelVerdict::wrong),
                     count(ModelVerdict::failed), count(ModelVerdict::not_comparable));
}

}  // namespace convrig::models
