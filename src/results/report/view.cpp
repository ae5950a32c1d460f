#include "results/report/view.h"

#include <algorithm>
#include <cmath>

#include "results/report/units.h"

namespace convrig::report {
namespace {

GridCell cell_if_known(std::optional<double> value, std::string (*format)(double)) {
  return value && std::isfinite(*value) ? GridCell{format(*value), value} : GridCell{};
}

}  // namespace

Finding with_cases(Finding finding, std::vector<std::string> cases, size_t most) {
  if (cases.size() > most + 1) {
    const size_t rest = cases.size() - most;
    cases.resize(most);
    cases.push_back(fmt::format("and {} more", rest));
  }
  finding.cases = std::move(cases);
  return finding;
}

void drop_empty_columns(Grid& grid) {
  for (auto column = std::ssize(grid.columns); column-- > 0;) {
    const auto is_filled = [&](const std::vector<GridCell>& row) {
      return !row[static_cast<size_t>(column)].text.empty();
    };
    if (std::any_of(grid.rows.begin(), grid.rows.end(), is_filled)) continue;
    grid.columns.erase(grid.columns.begin() + column);
    for (std::vector<GridCell>& row : grid.rows) row.erase(row.begin() + column);
  }
}

GridCell time_cell(std::optional<double> microseconds) { return cell_if_known(microseconds, format_time); }
GridCell number_cell(std::optional<double> value) { return cell_if_known(value, three_digits); }
GridCell count_cell(int64_t count) { return {std::to_string(count), static_cast<double>(count)}; }
GridCell percent_cell(std::optional<double> fraction) { return cell_if_known(fraction, format_percent); }
GridCell ratio_cell(std::optional<double> ratio) { return cell_if_known(ratio, format_ratio); }

std::string format_percent(double fraction) {
  return fmt::format("{:.{}f}%", 100 * fraction, std::abs(fraction) < 0.0995 ? 1 : 0);
}

std::string format_ratio(double ratio) {
  return (ratio < 0.0995 ? fmt::format("{:.2g}", ratio) : three_digits(ratio)) + "x";
}

}  // namespace convrig::report
