#include "results/report/comparison_view.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "results/report/comparison_findings.h"
#include "results/report/reproductions.h"
#include "results/report/run_view.h"
#include "results/report/units.h"

namespace convrig::report {
namespace {

constexpr size_t kChangeBars = 10;

struct ChangeLook {
  const char* text;
  Tone tone;
};

ChangeLook look_of(Change change) {
  constexpr ChangeLook kLooks[] = {{"broken", Tone::bad},    {"slower", Tone::bad},      {"faster", Tone::good},
                                   {"fixed", Tone::good},    {"noisy", Tone::caution},   {"same", Tone::muted},
                                   {"untimed", Tone::muted}, {"only in A", Tone::muted}, {"only in B", Tone::muted}};
  return kLooks[static_cast<size_t>(change)];
}

GridCell change_cell(const ComparedProblem& problem) {
  const ChangeLook look = look_of(problem.change);
  return {fmt::format("{}{}", look.text, problem.threshold_only ? "*" : ""), static_cast<double>(problem.change),
          look.tone};
}

GridCell side_time_cell(const Side& side) {
  if (side.timing) return time_cell(side.timing->time_us);
  return {side.result != nullptr && has_failed(*side.result) ? std::string(standing_of(*side.result)) : ""};
}

GridCell difference_cell(const ComparedProblem& problem) {
  return problem.ratio() ? GridCell{format_change(*problem.ratio()), problem.ratio()} : GridCell{};
}

GridCell added_cell(const ComparedProblem& problem) {
  return problem.ratio() ? GridCell{format_added(problem.added_us()), problem.added_us()} : GridCell{};
}

// The worst news first, and within each kind what moves the total most.
std::vector<const ComparedProblem*> by_importance(const Comparison& comparison) {
  std::vector<const ComparedProblem*> problems;
  problems.reserve(comparison.problems.size());
  for (const ComparedProblem& problem : comparison.problems) problems.push_back(&problem);
  const auto order = [](const ComparedProblem* problem) {
    return std::pair(problem->change, -std::abs(problem->added_us()));
  };
  std::stable_sort(problems.begin(), problems.end(), [&](const auto* a, const auto* b) { return order(a) < order(b); });
  return problems;
}

std::string describe_side(std::string_view letter, const Run* run) {
  if (run == nullptr) return fmt::format("{}: nothing from this back end", letter);
  return fmt::format("{}: {}", letter,
                     run->is_observed() ? describe(*run) : fmt::format("{}; from {}", describe(*run), run->source));
}

View comparison_heading(const Comparison& comparison) {
  const auto measured = [](const Run* run) { return run != nullptr && !run->is_observed(); };
  std::string_view by = comparison.options.by == CompareBy::best ? "best kernels" : "default kernels";
  if (!measured(comparison.a) && !measured(comparison.b)) by = "observed times";
  std::string_view answer = comparison.is_mostly_noise() ? "Mostly too noisy to tell" : "No regression found";
  if (!comparison.has_times()) answer = "No times to compare";
  if (comparison.has_regression()) answer = "B has regressions";
  return {.title = fmt::format("{}, by {}", answer, by),
          .subtitles = {describe_side("A", comparison.a), describe_side("B", comparison.b)},
          .findings = find_out(comparison),
          .grid_title = "Problems"};
}

RowDetail compared_detail(const Comparison& comparison, const ComparedProblem& problem) {
  RowDetail detail{.reproductions =
                       reproductions((problem.b.outcome != nullptr ? problem.b : problem.a).outcome->entry.problem)};
  detail.grid.columns = {{.title = "Side"},
                         {.title = "Kernel"},
                         {.title = "Time", .is_number = true},
                         {.title = "Quartiles", .is_number = true, .is_minor = true},
                         {.title = "Verdict"},
                         {.title = "Notes"}};
  for (const auto& [letter, side] : {std::pair{"A", &problem.a}, std::pair{"B", &problem.b}}) {
    if (side->outcome == nullptr) continue;
    detail.notes.push_back(fmt::format("{}: {}", letter, describe(side->outcome->entry)));
    thread_local std::vector<Result> room;
    const Run& run = side == &problem.a ? *comparison.a : *comparison.b;
    for (const Result* result : worst_then_fastest(run.all_results(*side->outcome, room))) {
      const bool is_compared = result->kernel == side->result->kernel && result->ran_as == side->result->ran_as;
      std::string remarks = remarks_on(*result);
      if (is_compared) remarks.insert(0, remarks.empty() ? "compared" : "compared; ");
      std::array<GridCell, 6> cells{{{letter},
                                     {result->kernel},
                                     result->timing ? time_cell(result->timing->time_us) : GridCell{},
                                     {describe_quartiles(result->timing)},
                                     standing_cell(*result),
                                     {std::move(remarks)}}};
      detail.grid.rows.emplace_back(std::make_move_iterator(cells.begin()), std::make_move_iterator(cells.end()));
    }
  }
  return detail;
}

Plot ratio_plot(const std::vector<const ComparedProblem*>& problems) {
  Plot plot{.title = "Every problem",
            .caption = "Above the line, B is slower.",
            .x = {"Time in A", Scale::logarithmic_time},
            .y = {"B / A", Scale::logarithmic}};
  double left = HUGE_VAL;
  double right = 0;
  for (const Change change : {Change::slower, Change::faster, Change::noisy, Change::same}) {
    PlotSeries series{look_of(change).text, Mark::dot, std::string(name(look_of(change).tone))};
    for (size_t row = 0; row < problems.size(); ++row) {
      if (problems[row]->change != change) continue;
      series.points.push_back({problems[row]->a.timing->time_us, *problems[row]->ratio(), row});
      left = std::min(left, series.points.back().x);
      right = std::max(right, series.points.back().x);
    }
    if (!series.points.empty()) plot.series.push_back(std::move(series));
  }
  plot.series.push_back({"no change", Mark::line, "ink", {{left / 1.5, 1}, {right * 1.5, 1}}});
  return plot;
}

Plot largest_changes_plot(const std::vector<const ComparedProblem*>& problems) {
  std::vector<size_t> rows;
  for (size_t row = 0; row < problems.size(); ++row) {
    if (problems[row]->ratio()) rows.push_back(row);
  }
  std::stable_sort(rows.begin(), rows.end(), [&](size_t a, size_t b) {
    return std::abs(problems[a]->added_us()) > std::abs(problems[b]->added_us());
  });
  rows.resize(std::min(rows.size(), kChangeBars));
  Plot plot{.title = "Largest differences",
            .caption = "Count times the time of one call.",
            .x = {.scale = Scale::time},
            .series = {{"A", Mark::bar, "muted"}, {"B", Mark::bar, "first"}}};
  for (const size_t row : rows) {
    const ComparedProblem& problem = *problems[row];
    plot.bar_labels.push_back(describe_layer(problem.entry()));
    plot.series[0].points.push_back({problem.weight() * problem.a.timing->time_us, 0, row});
    plot.series[1].points.push_back({problem.weight() * problem.b.timing->time_us, 0, row});
  }
  return plot;
}

Tile count_tile(std::string label, int64_t count, Tone tone) {
  return {std::move(label), std::to_string(count), count > 0 ? tone : Tone::plain};
}

void add_side(Record& record, const std::string& letter, const Side& side) {
  if (side.result == nullptr) return;
  record.add_text(letter + "_backend", side.result->backend);
  record.add_unless_empty(letter + "_device", side.result->device);
  record.add_unless_empty(letter + "_kernel", side.result->kernel);
  record.add_text(letter + "_verdict", standing_of(*side.result));
  if (side.timing) record.add(letter + "_time_us", side.timing->time_us);
}

}  // namespace

View comparison_summary(const Comparison& comparison, bool every_problem) {
  View view = comparison_heading(comparison);
  view.grid.columns = {{.title = "Change"},
                       {.title = "Problem"},
                       {.title = "Count", .is_number = true},
                       {.title = "A", .is_number = true},
                       {.title = "B", .is_number = true},
                       {.title = "B vs A", .is_number = true},
                       {.title = "In all", .is_number = true}};
  for (const ComparedProblem* problem : by_importance(comparison)) {
    if (!every_problem && problem->change > Change::noisy) break;
    view.grid.rows.push_back({change_cell(*problem),
                              {describe(problem->entry().problem)},
                              count_cell(problem->entry().count),
                              side_time_cell(problem->a),
                              side_time_cell(problem->b),
                              difference_cell(*problem),
                              added_cell(*problem)});
  }
  return view;
}

View comparison_view(const Comparison& comparison) {
  View view = comparison_heading(comparison);
  const std::vector<const ComparedProblem*> problems = by_importance(comparison);
  view.tiles = {count_tile("New wrong results", comparison.new_wrong_count(), Tone::bad),
                count_tile("Slower", comparison.count(Change::slower), Tone::bad),
                count_tile("Faster", comparison.count(Change::faster), Tone::good),
                count_tile("The same", comparison.count(Change::same), Tone::plain),
                count_tile("Too noisy", comparison.count(Change::noisy), Tone::caution)};
  for (const auto& [label, times] : comparison.totals())
    view.tiles.push_back({"Total time" + in_variant(label), format_change(times.ours_us / times.theirs_us)});
  if (comparison.has_times()) view.plots = {ratio_plot(problems), largest_changes_plot(problems)};
  const bool with_names =
      std::any_of(problems.begin(), problems.end(), [](const auto* problem) { return !problem->entry().name.empty(); });
  view.grid.columns = problem_columns(with_names);
  view.grid.columns.insert(view.grid.columns.end(), {{.title = "New kernel", .is_minor = true},
                                                     {.title = "A", .is_number = true, .is_minor = true},
                                                     {.title = "B", .is_number = true, .is_minor = true},
                                                     {.title = "B vs A", .is_number = true},
                                                     {.title = "In all", .is_number = true, .is_minor = true},
                                                     {.title = "Change", .is_facet = true}});
  for (const ComparedProblem* problem : problems) {
    std::vector<GridCell> cells = problem_cells(problem->entry(), with_names);
    cells.insert(cells.end(), {{problem->kernel_changed() ? problem->b.result->kernel : ""},
                               side_time_cell(problem->a),
                               side_time_cell(problem->b),
                               difference_cell(*problem),
                               added_cell(*problem),
                               change_cell(*problem)});
    view.grid.rows.push_back(std::move(cells));
  }
  view.detail_of = [&comparison, problems](size_t row) { return compared_detail(comparison, *problems[row]); };
  return view;
}

Record to_record(const ComparedProblem& problem) {
  Record record = to_record(
      Entry{.problem = problem.entry().problem, .count = problem.entry().count, .name = problem.entry().name});
  record.add_text("change", name(problem.change));
  if (problem.ratio()) {
    record.add("ratio", std::round(*problem.ratio() * 1e6) / 1e6);
    record.add("threshold_only", problem.threshold_only);
  }
  record.add_if_known("digests_agree", problem.digests_agree());
  if (problem.is_paired() && problem.entry().problem != problem.b.outcome->entry.problem) {
    record.add_text("b_dtype", name(problem.b.outcome->entry.problem.dtype));
    record.add_text("b_layouts", describe_layouts(problem.b.outcome->entry.problem));
  }
  add_side(record, "a", problem.a);
  add_side(record, "b", problem.b);
  return record;
}

}  // namespace convrig::report
