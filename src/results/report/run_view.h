#pragma once

#include "results/compare/runs.h"
#include "results/report/view.h"

namespace convrig::report {

/// A run's findings, plots and table, with every kernel behind each row.
View run_view(const Run& run);

/// The columns that name a problem in any table, and a problem's cells under them.
std::vector<GridColumn> problem_columns(bool with_names);
std::vector<GridCell> problem_cells(const Entry& entry, bool with_names);
GridCell standing_cell(const Result& result);
/// What there is to say of a kernel beside its time and verdict.
std::string remarks_on(const Result& result);
/// Wrong and broken kernels, and then the rest by time.
std::vector<const Result*> worst_then_fastest(const std::vector<Result>& all);
/// "12.1 us to 12.4 us", or nothing.
std::string describe_quartiles(const std::optional<Timing>& timing);

}  // namespace convrig::report
