#include "results/report/live/table_cells.h"

#include <algorithm>
#include <map>

#include "results/report/live/totals.h"
#include "results/report/units.h"

namespace convrig::report {
namespace {

using ColumnKind = TableColumn::Kind;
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

TableColumn entry_column(const TableLayout& layout, std::string heading, ColumnKind kind, EntryText text) {
  size_t width = heading.size();
  for (const Entry& entry : layout.entries) width = std::max(width, text(entry).size());
  return {std::move(heading), kind, width, [text](const Outcome& outcome) { return text(outcome.entry); }};
}

TableColumn best_column(std::string heading, size_t width, std::string (*text)(const Outcome&, const Result&)) {
  return {std::move(heading), ColumnKind::number, width,
          [text](const Outcome& outcome) { return outcome.best() != nullptr ? text(outcome, *outcome.best()) : "-"; }};
}

std::string observed_text(const Entry& entry) {
  if (!entry.observed || entry.observed->time_us == 0) return "-";
  return format_time(entry.observed->time_us) + (entry.observed->covers_both_gradients ? "+" : "");
}

std::string verdict_text(const Outcome& outcome) {
  if (const Result* best = outcome.best())
    return fmt::format("{}{}", name(best->verdict), best->coverage.empty() ? "" : "*");
  const auto is_wrong = [](const Result& result) { return result.verdict == Verdict::wrong; };
  return std::any_of(outcome.results.begin(), outcome.results.end(), is_wrong) ? "wrong" : "-";
}

TableColumn backend_column(const std::string& backend) {
  return {printable(backend.substr(0, 8)), ColumnKind::number, 7, [backend](const Outcome& outcome) -> std::string {
            for (const Result& result : outcome.results) {
              if (result.is_best && result.backend == backend && result.timing)
                return format_time(result.timing->time_us);
            }
            return "-";
          }};
}

}  // namespace

std::vector<TableColumn> table_columns(const TableLayout& layout) {
  std::vector<TableColumn> columns{entry_column(layout, "dir", ColumnKind::text, short_direction)};
  if (!all_alike(layout, dtype_text)) columns.push_back(entry_column(layout, "type", ColumnKind::text, dtype_text));
  if (!all_alike(layout, layout_text)) columns.push_back(entry_column(layout, "layout", ColumnKind::text, layout_text));
  columns.push_back(
      entry_column(layout, "shape", ColumnKind::shape, [](const Entry& e) { return describe_shape(e.problem); }));
  const auto any = [&](auto test) { return std::any_of(layout.entries.begin(), layout.entries.end(), test); };
  if (any([](const Entry& entry) { return entry.count > 1; })) {
    columns.push_back(
        entry_column(layout, "calls", ColumnKind::number, [](const Entry& e) { return std::to_string(e.count); }));
  }

  const bool several = layout.backends.size() > 1;
  columns.push_back({"best kernel", ColumnKind::kernel, 0, [several](const Outcome& outcome) -> std::string {
                       const Result* best = outcome.best();
                       return best == nullptr ? "-"
                                              : printable(several ? best->backend + " " + best->kernel : best->kernel);
                     }});
  if (several) {
    for (const std::string& backend : layout.backends) columns.push_back(backend_column(backend));
  } else {
    columns.push_back(
        best_column("time", 7, [](const Outcome&, const Result& best) { return format_time(best.timing->time_us); }));
  }
  if (any([](const Entry& entry) { return observed_text(entry) != "-"; })) {
    columns.push_back(entry_column(layout, "observed", ColumnKind::number, observed_text));
  }
  columns.push_back(best_column("TFLOP/s", 7, [](const Outcome& outcome, const Result& best) {
    return three_digits(flops(outcome.entry.problem) / best.timing->time_us / 1e6);
  }));
  columns.push_back(best_column("roof", 4, [](const Outcome&, const Result& best) -> std::string {
    return best.floor_us ? fmt::format("{:.0f}%", 100 * *best.floor_us / best.timing->time_us) : "-";
  }));
  columns.push_back(best_column("gain", 5, [](const Outcome& outcome, const Result& best) -> std::string {
    const auto default_us = default_time_us(outcome);
    const double gain = default_us.value_or(0) / best.timing->time_us;
    return default_us ? fmt::format("{:.{}f}x", gain, gain >= 99.95 ? 0 : gain >= 9.995 ? 1 : 2) : "-";
  }));
  columns.push_back({"verdict", ColumnKind::verdict, 9, verdict_text});
  for (TableColumn& column : columns) column.width = std::max(column.width, column.heading.size());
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
