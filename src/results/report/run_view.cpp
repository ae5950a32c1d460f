#include "results/report/run_view.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "results/report/findings.h"
#include "results/report/reproductions.h"
#include "results/report/units.h"

namespace convrig::report {
namespace {

constexpr size_t kLayerBars = 10;
// Among more dots than this, nobody could tell whose dash is whose.
constexpr size_t kMostOwnRoofs = 400;

std::optional<double> time_of(const Result* result) {
  return result != nullptr && result->timing ? std::optional(result->timing->time_us) : std::nullopt;
}

std::optional<double> tflops_at(const Problem& problem, std::optional<double> time_us) {
  return time_us ? std::optional(flops(problem) / *time_us / 1e6) : std::nullopt;
}

// The worst news about any kernel, or else the best kernel's verdict.
GridCell verdict_cell(const Outcome& outcome) {
  if (count_wrong(outcome) > 0) return {.text = "wrong", .tone = Tone::bad};
  const auto broken = std::find_if(outcome.results.begin(), outcome.results.end(), broke_down);
  if (broken != outcome.results.end()) return standing_cell(*broken);
  return standing_cell(outcome.best() != nullptr ? *outcome.best() : outcome.results.front());
}

std::string kernel_label(const Run& run, const Result& result) {
  return run.setups.size() > 1 ? result.backend + " " + result.kernel : result.kernel;
}

Grid problem_grid(const Run& run, const std::vector<TimedProblem>& timed) {
  const bool with_names = std::any_of(run.outcomes.begin(), run.outcomes.end(),
                                      [](const Outcome& outcome) { return !outcome.entry.name.empty(); });
  Grid grid{problem_columns(with_names)};
  const Lineup lineup = run.lineup();
  grid.columns.insert(grid.columns.end(), {{.title = run.is_observed() ? "Kernel" : "Best kernel", .is_minor = true},
                                           {.title = "Time", .is_number = true},
                                           {.title = "Share", .is_number = true, .is_minor = true},
                                           {.title = "TFLOP/s", .is_number = true, .is_minor = true},
                                           {.title = "Roofline", .is_number = true, .is_minor = true},
                                           {.title = "Gain", .is_number = true, .is_minor = true}});
  for (const std::string& plugin : lineup.challengers())
    grid.columns.push_back({.title = lineup.library() + '/' + plugin, .is_number = true});
  grid.columns.push_back({.title = "Verdict", .is_facet = true});
  std::vector<const TimedProblem*> by_row(run.outcomes.size());
  for (const TimedProblem& problem : timed) by_row[problem.row] = &problem;
  std::vector<double> totals(run.outcomes.size());  // Of each row's variant.
  for (const auto& [label, problems] : by_variant(run, timed)) {
    const double total = total_best_us(problems);
    for (const TimedProblem& problem : problems) totals[problem.row] = total;
  }
  for (size_t row = 0; row < run.outcomes.size(); ++row) {
    std::vector<GridCell> cells = problem_cells(run.outcomes[row].entry, with_names);
    if (const TimedProblem* problem = by_row[row]) {
      const double time_us = problem->best->timing->time_us;
      const auto default_us = time_of(problem->by_default);
      cells.insert(cells.end(), {{kernel_label(run, *problem->best)},
                                 time_cell(time_us),
                                 percent_cell(problem->best_us() / totals[row]),
                                 number_cell(tflops_at(problem->entry->problem, time_us)),
                                 percent_cell(problem->roofline_share()),
                                 default_us ? ratio_cell(*default_us / time_us) : GridCell{}});
      for (const std::string& plugin : lineup.challengers())
        cells.push_back(ratio_cell(lineup.speed_of(plugin, run.outcomes[row])));
    }
    cells.resize(grid.columns.size() - 1);
    cells.push_back(verdict_cell(run.outcomes[row]));
    grid.rows.push_back(std::move(cells));
  }
  return grid;
}

RowDetail outcome_detail(const Run& run, const Outcome& outcome) {
  RowDetail detail{.reproductions = reproductions(outcome.entry.problem)};
  detail.notes.push_back(describe(outcome.entry));
  if (!outcome.entry.name.empty()) detail.notes.push_back("Layer: " + outcome.entry.name);
  if (run.is_observed()) return detail;
  detail.grid.columns = {{.title = "Kernel"},
                         {.title = "Time", .is_number = true},
                         {.title = "Quartiles", .is_number = true, .is_minor = true},
                         {.title = "Workspace", .is_number = true, .is_minor = true},
                         {.title = "Error", .is_number = true, .is_minor = true},
                         {.title = "Verdict"},
                         {.title = "Notes"}};
  for (const Result* result : worst_then_fastest(outcome.results)) {
    detail.grid.rows.push_back(
        {{kernel_label(run, *result)},
         time_cell(time_of(result)),
         {describe_quartiles(result->timing)},
         {result->workspace ? three_digits(static_cast<double>(*result->workspace) / 0x1p20) + " MiB" : ""},
         {result->max_error ? fmt::format("{:.2g}", *result->max_error) : ""},
         standing_cell(*result),
         {remarks_on(*result)}});
  }
  return detail;
}

// Rows hold each problem's floor and not the device's ceilings, so the roof is the least one above all their roofs.
PlotSeries roof_above(const std::vector<PlotPoint>& roofs) {
  double peak = 0;
  double slope = 0;
  double left = HUGE_VAL;
  double right = 0;
  for (const PlotPoint& roof : roofs) {
    peak = std::max(peak, roof.y);
    slope = std::max(slope, roof.y / roof.x);
    left = std::min(left, roof.x);
    right = std::max(right, roof.x);
  }
  PlotSeries line{"roofline", Mark::line, "ink"};
  for (const double x : {left / 1.5, peak / slope, right * 1.5}) line.points.push_back({x, std::min(peak, slope * x)});
  return line;
}

Plot roofline_plot(const std::vector<TimedProblem>& timed) {
  Plot plot{.title = "Roofline",
            .caption = "Each dot is a problem at its best time.",
            .x = {"FLOPs per byte", Scale::logarithmic},
            .y = {"TFLOP/s", Scale::logarithmic}};
  constexpr const char* kColours[] = {"first", "second", "third"};
  for (const Direction dir : kDirections) {
    plot.series.push_back({std::string(name(dir)), Mark::dot, kColours[static_cast<size_t>(dir)]});
  }
  PlotSeries roofs{"own roof", Mark::dash, "muted"};
  for (const TimedProblem& problem : timed) {
    const Problem& shape = problem.entry->problem;
    const double intensity = flops(shape) / bytes(shape);
    plot.series[static_cast<size_t>(shape.dir)].points.push_back(
        {intensity, *tflops_at(shape, time_of(problem.best)), problem.row});
    if (problem.roofline_share()) roofs.points.push_back({intensity, *tflops_at(shape, problem.best->floor_us)});
  }
  std::erase_if(plot.series, [](const PlotSeries& series) { return series.points.empty(); });
  if (roofs.points.empty()) {
    plot.caption += " These results do not hold the device's ceilings, so there is no roof.";
    return plot;
  }
  plot.series.push_back(roof_above(roofs.points));
  if (roofs.points.size() > kMostOwnRoofs) {
    plot.caption +=
        " The line is the highest of their roofs, which depend on dtype and on whether the data fits in cache.";
  } else {
    plot.caption +=
        " The dash above it is its own roof, which depends on its dtype and on whether its data fits in cache.";
    plot.series.push_back(std::move(roofs));
  }
  return plot;
}

Plot time_by_layer_plot(const Run& run, const std::vector<TimedProblem>& timed) {
  const size_t shown = std::min(timed.size(), kLayerBars);
  Plot plot{.title = "Time by layer",
            .caption = fmt::format(
                "Count times the time of one call{}.",
                shown < timed.size() ? fmt::format(", for the {} longest of {} problems", shown, timed.size()) : ""),
            .x = {.scale = Scale::time},
            .series = {{"roofline", Mark::bar, "muted"},
                       {run.is_observed() ? "observed" : "best kernel", Mark::bar, "first"},
                       {"default's extra", Mark::bar, "second"}},
            .stacked = true};
  for (size_t i = 0; i < shown; ++i) {
    const TimedProblem& problem = timed[i];
    const double floor_us = problem.roofline_share() ? problem.best_us() - problem.above_floor_us() : 0;
    plot.bar_labels.push_back(describe_layer(*problem.entry));
    const double lengths[] = {floor_us, problem.best_us() - floor_us, problem.default_cost_us()};
    for (size_t part = 0; part < plot.series.size(); ++part)
      plot.series[part].points.push_back({lengths[part], 0, problem.row});
  }
  std::erase_if(plot.series, [](const PlotSeries& series) {
    return std::all_of(series.points.begin(), series.points.end(), [](const PlotPoint& point) { return point.x == 0; });
  });
  return plot;
}

std::vector<Tile> run_tiles(const Run& run, const std::vector<TimedProblem>& timed) {
  int64_t tried = 0;
  int64_t checked = 0;
  int64_t wrong = 0;
  for (const Outcome& outcome : run.outcomes) {
    wrong += count_wrong(outcome);
    for (const Result& result : outcome.results) {
      tried += result.status != Status::unsupported && !result.kernel.empty() ? 1 : 0;
      checked += result.verdict != Verdict::unchecked ? 1 : 0;
    }
  }
  std::vector<Tile> tiles{{"Problems", std::to_string(run.outcomes.size())}};
  if (!run.is_observed()) {
    tiles.push_back({"Kernels tried", std::to_string(tried)});
    tiles.push_back(checked == 0 ? Tile{"Wrong", "unchecked", Tone::caution}
                                 : Tile{"Wrong", std::to_string(wrong), wrong > 0 ? Tone::bad : Tone::good});
  }
  const auto has_default = [](const TimedProblem& problem) { return problem.by_default != nullptr; };
  for (const auto& [label, problems] : by_variant(run, timed)) {
    const double best = total_best_us(problems);
    tiles.push_back(
        {(run.is_observed() ? "In convolutions" : "With the best kernels") + in_variant(label), format_time(best)});
    if (!std::ranges::all_of(problems, has_default)) continue;
    double by_default = best;
    for (const TimedProblem& problem : problems) by_default += problem.default_cost_us();
    tiles.push_back({"With " + describe_baselines(problems) + in_variant(label), format_time(by_default)});
  }
  if (run.other_time_us && !timed.empty()) tiles.push_back({"Outside them", format_time(*run.other_time_us)});
  return tiles;
}

}  // namespace

std::vector<GridColumn> problem_columns(bool with_names) {
  std::vector<GridColumn> columns{{.title = "Direction", .is_facet = true},
                                  {.title = "Type", .is_minor = true, .is_facet = true},
                                  {.title = "Shape"},
                                  {.title = "Count", .is_number = true, .is_minor = true}};
  if (with_names) columns.insert(columns.begin(), {.title = "Layer", .is_minor = true});
  return columns;
}

std::vector<GridCell> problem_cells(const Entry& entry, bool with_names) {
  std::vector<GridCell> cells{{std::string(name(entry.problem.dir))},
                              {describe_variant(entry.problem)},
                              {describe_shape(entry.problem), flops(entry.problem)},
                              count_cell(entry.count)};
  if (with_names) cells.insert(cells.begin(), {entry.name});
  return cells;
}

GridCell standing_cell(const Result& result) {
  Tone tone = result.verdict == Verdict::unchecked ? Tone::muted : Tone::good;
  if (result.verdict == Verdict::close || broke_down(result) || result.status == Status::out_of_memory)
    tone = Tone::caution;
  if (result.verdict == Verdict::wrong) tone = Tone::bad;
  return {.text = std::string(standing_of(result)), .tone = tone};
}

std::string remarks_on(const Result& result) {
  std::vector<std::string> remarks;
  if (result.is_best) remarks.emplace_back("best");
  if (result.is_default) remarks.emplace_back("default");
  if (result.timing && result.timing->raced_out)
    remarks.emplace_back(result.timing->estimated ? "time estimated" : "raced out");
  if (result.timing && result.timing->disturbed) remarks.emplace_back("timed on a busy CPU");
  if (!result.ran_as.empty()) remarks.push_back("ran as " + result.ran_as);
  if (!result.coverage.empty()) remarks.push_back("coverage: " + result.coverage);
  if (!result.notes.empty()) remarks.push_back(result.notes);
  if (!result.message.empty()) remarks.push_back(result.message);
  return join(remarks, "; ");
}

std::vector<const Result*> worst_then_fastest(const std::vector<Result>& all) {
  std::vector<const Result*> results;
  results.reserve(all.size());
  for (const Result& result : all) results.push_back(&result);
  const auto order = [](const Result* result) {
    return std::pair(!is_faulty(*result), time_of(result).value_or(HUGE_VAL));
  };
  std::stable_sort(results.begin(), results.end(),
                   [&](const Result* a, const Result* b) { return order(a) < order(b); });
  return results;
}

std::string describe_quartiles(const std::optional<Timing>& timing) {
  if (!timing || !timing->q1_us || !timing->q3_us) return "";
  return format_time(*timing->q1_us) + " to " + format_time(*timing->q3_us);
}

View run_view(const Run& run) {
  const std::vector<TimedProblem> timed = timed_problems(run);
  View view{.title = run.is_observed() ? "Observed times" : run.device,
            .subtitles = {run.is_observed() ? describe(run) : fmt::format("{}; from {}", describe(run), run.source)},
            .tiles = run_tiles(run, timed),
            .findings = find_out(run),
            .grid_title = "Problems",
            .grid = problem_grid(run, timed)};
  if (!timed.empty()) view.plots = {roofline_plot(timed), time_by_layer_plot(run, timed)};
  view.detail_of = [&run](size_t row) { return outcome_detail(run, run.outcomes[row]); };
  return view;
}

}  // namespace convrig::report
