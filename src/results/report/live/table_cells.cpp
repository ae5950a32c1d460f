#include "results/report/live/table_cells.h"

#include <algorithm>
#include <map>

#include "results/compare/runs.h"
#include "results/report/units.h"
#include "support/terminal.h"

namespace convrig::report {
namespace {

// The order in which columns move below their rows where the terminal is narrow. Back ends' times follow.
enum MoveOrder { kKernelMoves = 1, kRateMoves, kObservedMoves, kRoofMoves, kGainMoves, kCallsMoves, kBackendsMove };

constexpr size_t kTimeWidth = 7;

using EntryText = std::string (*)(const Entry&);

std::string short_direction(const Entry& entry) { return std::string(name(entry.problem.dir).substr(0, 5)); }
std::string dtype_text(const Entry& entry) { return std::string(name(entry.problem.dtype)); }
std::string layout_text(const Entry& entry) {
  const Problem& problem = entry.problem;
  if (problem.filter_layout != problem.layout || !problem.has_mixed_layouts()) return describe_layouts(problem);
  return fmt::format("{}>{}", name(problem.layout), name(problem.out_layout));
}

bool all_alike(const TableLayout& layout, EntryText text) {
  return layout.entries.size() > 1 &&
         std::all_of(layout.entries.begin(), layout.entries.end(),
                     [&](const Entry& entry) { return text(entry) == text(layout.entries[0]); });
}

TableColumn entry_column(const TableLayout& layout, TerminalColumn look, EntryText text) {
  for (const Entry& entry : layout.entries) look.width = std::max(look.width, text(entry).size());
  return {std::move(look), [text](const Outcome& outcome) { return GridCell{text(outcome.entry)}; }};
}

TableColumn best_column(TerminalColumn look, std::function<std::string(const Outcome&, const Result&)> text) {
  return {std::move(look), [text = std::move(text)](const Outcome& outcome) {
            return GridCell{outcome.best() != nullptr ? text(outcome, *outcome.best()) : "-"};
          }};
}

TerminalColumn number_look(std::string heading, size_t width, int move_order = 0, std::string label = "") {
  if (label.empty()) label = heading + " {}";
  return {.heading = std::move(heading),
          .width = width,
          .is_number = true,
          .move_order = move_order,
          .label = std::move(label)};
}

std::string gain_text(std::optional<double> gain) {
  if (!gain) return "-";
  return *gain >= 0.0995 && *gain < 0.9995 ? fmt::format("{:.2f}x", *gain) : format_ratio(*gain);
}

std::string observed_text(const Entry& entry) {
  if (!entry.observed || entry.observed->time_us == 0) return "-";
  return format_time(entry.observed->time_us) + (entry.observed->covers_both_gradients ? "+" : "");
}

// The worst news about any kernel, since the user's own may not be the best.
GridCell worst_verdict(const Outcome& outcome) {
  const Result* best = outcome.best();
  const auto share = [&](int64_t count) { return best != nullptr && count < 100 ? fmt::format("{} ", count) : ""; };
  if (const int64_t wrong = count_wrong(outcome); wrong > 0) return {.text = share(wrong) + "wrong", .tone = Tone::bad};
  if (const int64_t failed = std::ranges::count_if(outcome.results, broke_down); failed > 0)
    return {.text = share(failed) + "failed", .tone = Tone::caution};
  if (best == nullptr) return {.text = "-", .tone = Tone::caution};
  return {.text = fmt::format("{}{}", name(best->verdict), best->coverage.empty() ? "" : "*"),
          .tone = best->verdict == Verdict::exact ? Tone::good : Tone::caution};
}

GridCell backend_cell(const std::string& backend, const Outcome& outcome) {
  if (const Result* best = outcome.best_of(backend)) return {format_time(best->timing->time_us)};
  for (const Result& result : outcome.results) {
    if (result.backend == backend && is_faulty(result))
      return {.text = std::string(standing_of(result)), .tone = Tone::bad};
  }
  return {"-"};
}

void add_problem_columns(const TableLayout& layout, std::vector<TableColumn>& columns) {
  constexpr size_t kUsualShape = 30;
  columns.push_back(entry_column(layout, {"dir"}, short_direction));
  if (!all_alike(layout, dtype_text)) columns.push_back(entry_column(layout, {"type"}, dtype_text));
  if (!all_alike(layout, layout_text)) columns.push_back(entry_column(layout, {"layout"}, layout_text));
  columns.push_back(entry_column(layout, {.heading = "shape", .least_width = kUsualShape},
                                 [](const Entry& entry) { return describe_shape(entry.problem); }));
  if (std::ranges::any_of(layout.entries, [](const Entry& entry) { return entry.count > 1; })) {
    columns.push_back(entry_column(layout, number_look("calls", 0, kCallsMoves),
                                   [](const Entry& entry) { return std::to_string(entry.count); }));
  }
}

void add_backend_columns(const Lineup& lineup, std::vector<TableColumn>& columns) {
  constexpr size_t kLongestName = 10;
  const auto short_name = [](const std::string& backend) { return elided(printable(backend), kLongestName); };
  // The last moves first, but the user's own only after the others.
  const auto count = static_cast<int>(lineup.backends.size());
  int order = kBackendsMove + count;
  for (const std::string& backend : lineup.backends) {
    const int move_order = backend == lineup.library() ? 0 : --order + (lineup.is_plugin(backend) ? 2 * count : 0);
    columns.push_back(
        {number_look(short_name(backend), kTimeWidth, move_order), std::bind_front(backend_cell, backend)});
  }
  for (const std::string& plugin : lineup.challengers()) {
    columns.push_back({number_look(short_name(lineup.library()) + '/' + short_name(plugin), 0, kBackendsMove + count),
                       [=](const Outcome& outcome) { return GridCell{gain_text(lineup.speed_of(plugin, outcome))}; }});
  }
}

}  // namespace

std::vector<TableColumn> table_columns(const TableLayout& layout) {
  const Lineup& lineup = layout.lineup;
  const bool several = lineup.backends.size() > 1;
  std::vector<TableColumn> columns;
  add_problem_columns(layout, columns);
  columns.push_back(best_column(
      {.heading = "best kernel", .width = 40, .least_width = 22, .elides = true, .move_order = kKernelMoves},
      [several](const Outcome&, const Result& best) {
        return printable(several ? best.backend + " " + best.kernel : best.kernel);
      }));
  if (several) {
    add_backend_columns(lineup, columns);
  } else {
    columns.push_back(best_column(number_look("time", kTimeWidth), [](const Outcome&, const Result& best) {
      return format_time(best.timing->time_us);
    }));
  }
  if (std::ranges::any_of(layout.entries, [](const Entry& entry) { return observed_text(entry) != "-"; }))
    columns.push_back(entry_column(layout, number_look("observed", 0, kObservedMoves), observed_text));
  columns.push_back(
      best_column(number_look("TFLOP/s", 0, kRateMoves, "{} TFLOP/s"), [](const Outcome& outcome, const Result& best) {
        return three_digits(flops(outcome.entry.problem) / best.timing->time_us / 1e6);
      }));
  columns.push_back(best_column(number_look("roof", 4, kRoofMoves), [](const Outcome&, const Result& best) {
    return best.floor_us ? fmt::format("{:.0f}%", 100 * *best.floor_us / best.timing->time_us) : "-";
  }));
  columns.push_back(
      best_column(number_look("gain", 5, kGainMoves), [lineup](const Outcome& outcome, const Result& best) {
        const Result* baseline = lineup.baseline(outcome);
        return baseline != nullptr ? gain_text(baseline->timing->time_us / best.timing->time_us) : "-";
      }));
  columns.push_back({{.heading = "verdict", .width = name(Verdict::unchecked).size()}, worst_verdict});
  return columns;
}

std::string shared_facts(const TableLayout& layout) {
  std::string facts;
  for (const EntryText text : {dtype_text, layout_text}) {
    if (all_alike(layout, text)) facts += " " + text(layout.entries[0]);
  }
  if (!facts.empty()) facts = fmt::format("All problems are{}.", facts);
  const auto covers_both = [](const Entry& entry) { return observed_text(entry).ends_with('+'); };
  if (std::any_of(layout.entries.begin(), layout.entries.end(), covers_both)) {
    facts += std::string(facts.empty() ? "" : " ") + "An observed time with + is that of both gradients together.";
  }
  return facts;
}

std::vector<std::string> table_notes(const Outcome& outcome) {
  std::map<std::string_view, std::vector<std::string>> failed;
  std::vector<std::string> notes;
  for (const Result& result : outcome.results) {
    if (result.kernel.empty() && result.status != Status::ok) {
      if (outcome.best() != nullptr && result.status == Status::unsupported) continue;
      notes.push_back(printable(fmt::format("{}: {}: {}", name(result.status), result.backend, result.message)));
    } else if (result.verdict == Verdict::wrong) {
      failed["wrong"].push_back(printable(result.kernel.empty() ? result.backend : result.kernel));
    } else if (result.status != Status::ok && result.status != Status::unsupported) {
      failed[name(result.status)].push_back(printable(result.kernel));
    }
  }
  for (const auto& [how, kernels] : failed)
    notes.insert(notes.begin(), fmt::format("{}: {}", how, join(kernels, ", ")));
  return notes;
}

}  // namespace convrig::report
