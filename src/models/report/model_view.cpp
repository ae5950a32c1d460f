#include "models/report/model_view.h"

#include <algorithm>
#include <functional>
#include <set>

#include "core/problem_record.h"
#include "results/report/units.h"

namespace convrig::report {
namespace {

using models::ModelResult;
using models::ModelVerdict;
using Results = std::vector<ModelResult>;

int64_t count_with(const Results& results, ModelVerdict verdict) {
  return std::count_if(results.begin(), results.end(),
                       [&](const ModelResult& result) { return result.verdict == verdict; });
}

bool is_wrong_but_scores(const ModelResult& result) {
  const std::optional<int> tightest = result.tightest();
  return result.verdict == ModelVerdict::wrong && tightest && *tightest <= result.tolerance;
}

GridCell verdict_cell(const ModelResult& result) {
  if (result.passes_blindly()) return {.text = "pass (blind)", .tone = Tone::caution};
  if (result.verdict == ModelVerdict::not_comparable) return {.text = "not comparable", .tone = Tone::muted};
  return {.text = std::string(name(result.verdict)),
          .tone = result.verdict == ModelVerdict::pass ? Tone::good : Tone::bad};
}

GridCell tightest_cell(const ModelResult& result) {
  if (result.equal) return {"equal", models::kTightestTolerance - 1};
  if (const std::optional<int> t = result.tightest()) return {std::to_string(*t), *t};
  return result.verdict == ModelVerdict::wrong ? GridCell{"none", models::kLoosestTolerance + 1} : GridCell{};
}

GridCell interval_cell(const ModelResult& result) {
  if (!result.speedup || !result.speedup->low || !result.speedup->high)
    return {.text = result.noisy ? "noisy" : "", .tone = Tone::caution};
  return {fmt::format("{} to {}{}", three_digits(*result.speedup->low), three_digits(*result.speedup->high),
                      result.noisy ? ", noisy" : ""),
          result.speedup->low, result.noisy ? Tone::caution : Tone::plain};
}

GridCell scaled_cell(const ModelResult& result) {
  if (!result.scaled_limit) return {};
  const bool is_close = result.scaled_distance && result.scaled_distance <= result.scaled_limit;
  return {result.scaled_distance ? fmt::format("{:.2g}", *result.scaled_distance) : "differs", result.scaled_distance,
          is_close ? Tone::plain : Tone::bad};
}

GridCell layers_cell(const ModelResult& result) {
  if (result.layer) return {.text = fmt::format("go wrong at line {}", result.layer->line), .tone = Tone::bad};
  return {.text = result.layers_compared ? fmt::format("{} agree", *result.layers_compared) : ""};
}

Grid model_grid(const Results& results) {
  Grid grid{.columns = {{"model"},
                        {.title = "verdict", .is_facet = true},
                        {"tightest t", true},
                        {"max diff", true, true},
                        {"scaled", true, true},
                        {"speed-up", true},
                        {"95% interval", false, true},
                        {"layers", false, true},
                        {"note", false, true}}};
  for (const ModelResult& result : results) {
    grid.rows.push_back({{result.model},
                         verdict_cell(result),
                         tightest_cell(result),
                         {result.max_diff ? fmt::format("{:.3g}", *result.max_diff) : "", result.max_diff},
                         scaled_cell(result),
                         ratio_cell(result.speedup ? std::optional(result.speedup->ratio) : std::nullopt),
                         interval_cell(result),
                         layers_cell(result),
                         {result.message}});
  }
  drop_empty_columns(grid);
  return grid;
}

std::vector<std::string> describe_sides(const Results& results) {
  const auto describe_side = [](const ModelResult& result, const models::ModelSide& side) {
    return fmt::format("{}{} with {} {} and {}", side.device, side.hardware.empty() ? "" : " (" + side.hardware + ")",
                       result.framework, side.version, side.compiler == "nope" ? "no compiler" : side.compiler);
  };
  std::set<std::string> pairs;
  for (const ModelResult& result : results) {
    if (result.target.device.empty()) continue;
    pairs.insert(
        fmt::format("{}, against {}", describe_side(result, result.target), describe_side(result, result.reference)));
  }
  return {pairs.begin(), pairs.end()};
}

// The record comes from a file, so it may be anything.
std::string describe_convolution(const std::string& record) {
  try {
    return describe(problem_from_record(record_from_json(record)));
  } catch (const Error&) {
    return record;
  }
}

std::vector<Finding> model_findings(const Results& results) {
  std::vector<Finding> findings;
  std::vector<std::string> convolutions;
  for (const ModelResult& result : results) {
    if (!result.layer || result.layer->convolution.empty()) continue;
    convolutions.push_back(
        fmt::format("{}: {}{}", result.model, describe_convolution(result.layer->convolution),
                    result.layer->script.empty() ? "" : ", which " + result.layer->script + " runs alone"));
  }
  if (!convolutions.empty()) {
    findings.push_back(with_cases({Tone::bad, fmt::format("A convolution is the first layer to go wrong in {}:",
                                                          counted(std::ssize(convolutions), "model"))},
                                  convolutions));
  }
  if (const auto blind = std::count_if(results.begin(), results.end(), std::mem_fn(&ModelResult::passes_blindly));
      blind > 0) {
    findings.push_back(
        {Tone::caution,
         fmt::format("{} would pass with the input zeroed too, so a wrong layer could go unseen. A reference made "
                     "with --layers checks each one on the device, but not the compiler. With --no-blind, none passes.",
                     counted(blind, "blind model"))});
  }
  return findings;
}

Plot score_plot(const std::vector<models::Score>& scores) {
  Plot plot{.title = "Scores",
            .caption =
                "The geometric mean of the speed-ups, in which a model that does not pass counts as a heavy "
                "slow-down. From t = 1 on, ES(t) forgives kinds of failure.",
            .x = {"Tolerance t"},
            .y = {"Score"},
            .series = {{"ES(t)", Mark::marked_line, "first"}, {"S(t)", Mark::line, "muted"}}};
  for (const models::Score& score : scores) {
    plot.series[0].points.push_back({static_cast<double>(score.t), score.es});
    plot.series[1].points.push_back({static_cast<double>(score.t), score.s});
  }
  return plot;
}

std::vector<Tile> verdict_tiles(const Results& results) {
  const auto tile = [&](const char* label, ModelVerdict verdict, Tone tone) {
    const int64_t count = count_with(results, verdict);
    return Tile{label, std::to_string(count), count > 0 ? tone : Tone::plain};
  };
  return {tile("Pass", ModelVerdict::pass, Tone::good), tile("Wrong", ModelVerdict::wrong, Tone::bad),
          tile("Failed", ModelVerdict::failed, Tone::bad),
          tile("Not comparable", ModelVerdict::not_comparable, Tone::caution)};
}

}  // namespace

View model_view(const models::ModelSet& set, const models::ScoreOptions& options) {
  View view{.title = (set.name.empty() ? "" : set.name + ": ") + count_verdicts(set.results),
            .subtitles = describe_sides(set.results),
            .tiles = verdict_tiles(set.results),
            .findings = model_findings(set.results),
            .grid_title = "Models",
            .grid = model_grid(set.results)};
  for (const std::string& doubt : set.doubts) view.findings.insert(view.findings.begin(), {Tone::caution, doubt});
  if (const std::vector<models::Score> scores = scores_of(set.results, options); !scores.empty()) {
    const int64_t comparable = std::ssize(set.results) - count_with(set.results, ModelVerdict::not_comparable);
    view.findings.push_back(
        {Tone::plain, fmt::format("Scores of {}:", counted(comparable, "comparable model")), score_lines(scores)});
    if (const int64_t unseen = std::ranges::count_if(set.results, is_wrong_but_scores); unseen > 0) {
      view.findings.push_back(
          {Tone::caution, fmt::format("The scores count {} as close, because they ignore layers and scaled weights.",
                                      counted(unseen, "wrong model"))});
    }
    view.plots.push_back(score_plot(scores));
  }
  return view;
}

std::string count_verdicts(const Results& results) {
  const auto blind = std::count_if(results.begin(), results.end(), std::mem_fn(&ModelResult::passes_blindly));
  std::set<int> tolerances;
  for (const ModelResult& result : results) tolerances.insert(result.tolerance);
  return fmt::format("{}{}: {} pass{}, {} wrong, {} failed, {} not comparable", counted(std::ssize(results), "model"),
                     tolerances.size() == 1 ? fmt::format(" at t = {}", *tolerances.begin()) : "",
                     count_with(results, ModelVerdict::pass),
                     blind > 0 ? fmt::format(" ({} of them blind)", blind) : "",
                     count_with(results, ModelVerdict::wrong), count_with(results, ModelVerdict::failed),
                     count_with(results, ModelVerdict::not_comparable));
}

std::vector<std::string> score_lines(const std::vector<models::Score>& scores) {
  std::vector<std::string> lines;
  for (auto first = scores.begin(); first != scores.end();) {
    const auto end = std::find_if(first, scores.end(), [&](const models::Score& score) {
      return score.passing != first->passing || score.s != first->s || score.es != first->es;
    });
    lines.push_back(fmt::format("t = {}{}: S = {:.6f}, ES = {:.6f}, {} close", first->t,
                                end - first > 1 ? fmt::format(" to {}", (end - 1)->t) : "", first->s, first->es,
                                first->passing));
    first = end;
  }
  return lines;
}

}  // namespace convrig::report
