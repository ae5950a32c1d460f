#include "results/report/view.h"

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

GridCell time_cell(std::optional<double> microseconds) { return cell_if_known(microseconds, format_time); }
GridCell number_cell(std::optional<double> value) { return cell_if_known(value, three_digits); }
GridCell count_cell(int64_t count) { return {std::to_string(count), static_cast<double>(count)}; }
GridCell percent_cell(std::optional<double> fraction) { return cell_if_known(fraction, format_percent); }
GridCell ratio_cell(std::optional<double> ratio) { return cell_if_known(ratio, format_ratio); }

std::string format_percent(double fraction) {
  return fmt::format("{:.{}f}%", 100 * fraction, std::abs(fraction) < 0.0995 ? 1 : 0);
}

std::string format_ratio(double ratio) { return three_digits(ratio) + "x"; }

}  // namespace convrig::report
