#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/names.h"

// A report as data, which the terminal, Markdown and the page each lay out. All text is plain, and may be a user's.
namespace convrig::report {

enum class Tone { plain, good, caution, bad, muted };

/// Text that makes a tool run a problem.
struct Reproduction {
  std::string tool;
  std::string text;
  std::string remark;  ///< Why there is no text, or how what it runs differs.
};

/// A sentence, and the cases behind it.
struct Finding {
  Tone tone = Tone::plain;
  std::string text;
  std::vector<std::string> cases;
  std::vector<Reproduction> commands;  ///< Shell lines to copy, which are never wrapped.
};

/// Adds the first few cases to a finding, and a line that counts the rest.
Finding with_cases(Finding finding, std::vector<std::string> cases, size_t most = 5);

struct GridCell {
  std::string text;
  std::optional<double> value;  ///< What it sorts by, if not by its text.
  Tone tone = Tone::plain;
};

struct GridColumn {
  std::string title;
  bool is_number = false;
  bool is_minor = false;  ///< Left out where the page is narrow, and moved below its row in a narrow terminal.
  bool is_facet = false;  ///< It has few values, and the page offers them as a filter.
};

struct Grid {
  std::vector<GridColumn> columns;
  std::vector<std::vector<GridCell>> rows;
};

void drop_empty_columns(Grid& grid);

/// Each gives an empty cell for no value.
GridCell time_cell(std::optional<double> microseconds);
GridCell number_cell(std::optional<double> value);
GridCell count_cell(int64_t count);
GridCell percent_cell(std::optional<double> fraction);
GridCell ratio_cell(std::optional<double> ratio);

/// "4.2%", "37%".
std::string format_percent(double fraction);
/// "1.25x".
std::string format_ratio(double ratio);

/// What a row of the page opens to show.
struct RowDetail {
  std::vector<std::string> notes;
  Grid grid;
  std::vector<Reproduction> reproductions;
};

struct PlotPoint {
  double x = 0;
  double y = 0;
  std::optional<size_t> row;  ///< Of the view's grid.
};

enum class Mark { dot, dash, line, marked_line, bar };

struct PlotSeries {
  std::string label;
  Mark mark = Mark::dot;
  std::string colour;  ///< A name from the page's palette.
  std::vector<PlotPoint> points;
};

enum class Scale { linear, logarithmic, time, logarithmic_time };

struct PlotAxis {
  std::string title;
  Scale scale = Scale::linear;
};

/// With `bar_labels`, horizontal bars: each series has a point for each label, with the length in x.
struct Plot {
  std::string title;
  std::string caption;
  PlotAxis x;
  PlotAxis y;
  std::vector<PlotSeries> series;
  std::vector<std::string> bar_labels;
  bool stacked = false;
};

/// One headline figure.
struct Tile {
  std::string label;
  std::string value;
  Tone tone = Tone::plain;
};

struct View {
  std::string title;
  std::vector<std::string> subtitles;
  std::vector<Tile> tiles;
  std::vector<Finding> findings;
  std::vector<Plot> plots;
  std::string grid_title;
  Grid grid;
  /// What a row of the grid opens to, if anything. It is made on demand, by several threads at once, from the results
  /// behind the view, which must still exist.
  std::function<RowDetail(size_t row)> detail_of;
};

}  // namespace convrig::report

template <>
inline constexpr auto convrig::kNames<convrig::report::Tone> =
    std::to_array<std::string_view>({"plain", "good", "caution", "bad", "muted"});
template <>
inline constexpr auto convrig::kNames<convrig::report::Mark> = std::to_array<std::string_view>({"dot", "dash", "line",
                                                                                                "marked_line", "bar"});
template <>
inline constexpr auto convrig::kNames<convrig::report::Scale> =
    std::to_array<std::string_view>({"linear", "logarithmic", "time", "logarithmic_time"});
