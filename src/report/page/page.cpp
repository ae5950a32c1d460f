#include "report/page/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/record.h"
#include "report/page/assets.h"

namespace convrig::report {
namespace {

// JSON that is safe inside a script element, where "</script" and "<!--" would mean something.
std::string js(std::string_view text) {
  std::string safe;
  for (const char c : json_string(text)) {
    if (c == '<') {
      safe += "\\u003c";
    } else {
      safe += c;
    }
  }
  return safe;
}

std::string js(double number) { return std::isfinite(number) ? fmt::format("{:.6g}", number) : "null"; }

template <NamedEnum Enum>
std::string js(Enum value) {
  return js(name(value));
}

template <typename Item>
std::string js(const std::vector<Item>& items);

std::string js(const Finding& finding) {
  return fmt::format(R"({{"tone":{},"text":{},"cases":{}}})", js(finding.tone), js(finding.text), js(finding.cases));
}

std::string js(const Tile& tile) {
  return fmt::format(R"({{"label":{},"value":{},"tone":{}}})", js(tile.label), js(tile.value), js(tile.tone));
}

// Cells are most of a page's bytes, so each is as short as it can be: text, or [text, value, tone].
std::string js(const GridCell& cell) {
  if (!cell.value && cell.tone == Tone::plain) return js(cell.text);
  return fmt::format("[{},{}{}]", js(cell.text), js(cell.value.value_or(NAN)),
                     cell.tone != Tone::plain ? "," + js(cell.tone) : "");
}

std::string js(const GridColumn& column) {
  return fmt::format(R"({{"title":{}{}{}{}}})", js(column.title), column.is_number ? R"(,"number":true)" : "",
                     column.is_minor ? R"(,"minor":true)" : "", column.is_facet ? R"(,"facet":true)" : "");
}

std::string js(const Grid& grid) {
  return fmt::format(R"({{"columns":{},"rows":{}}})", js(grid.columns), js(grid.rows));
}

std::string js(const PlotPoint& point) {
  return fmt::format(R"({{"x":{},"y":{}{}}})", js(point.x), js(point.y),
                     point.row ? fmt::format(R"(,"row":{})", *point.row) : "");
}

std::string js(const PlotSeries& series) {
  return fmt::format(R"({{"label":{},"mark":{},"colour":{},"points":{}}})", js(series.label), js(series.mark),
                     js(series.colour), js(series.points));
}

std::string js(const PlotAxis& axis) {
  return fmt::format(R"({{"title":{},"scale":{}}})", js(axis.title), js(axis.scale));
}

std::string js(const Plot& plot) {
  return fmt::format(R"({{"title":{},"caption":{},"x":{},"y":{},"series":{},"barLabels":{},"stacked":{}}})",
                     js(plot.title), js(plot.caption), js(plot.x), js(plot.y), js(plot.series), js(plot.bar_labels),
                     plot.stacked);
}

std::string js(const View& view) {
  return fmt::format(
      R"({{"title":{},"subtitles":{},"tiles":{},"findings":{},"plots":{},"gridTitle":{},"grid":{},"opens":{}}})",
      js(view.title), js(view.subtitles), js(view.tiles), js(view.findings), js(view.plots), js(view.grid_title),
      js(view.grid), !view.details.empty());
}

template <typename Item>
std::string js(const std::vector<Item>& items) {
  std::string list = "[";
  for (const Item& item : items) {
    if (list.size() > 1) list += ',';
    list += js(item);
  }
  return list + ']';
}

// Scripts for different problems differ only at their ends, so each has just a reference to the paragraphs before its
// last. These go into `preambles`.
std::string detail_line(const RowDetail& detail, std::vector<std::string>& preambles) {
  std::vector<std::string> reproductions;
  for (const auto& [tool, text, remark] : detail.reproductions) {
    const size_t last_break = text.rfind("\n\n");
    const std::string_view preamble =
        std::string_view(text).substr(0, last_break == std::string::npos ? 0 : last_break);
    const auto index = std::find(preambles.begin(), preambles.end(), preamble) - preambles.begin();
    if (index == std::ssize(preambles)) preambles.emplace_back(preamble);
    reproductions.push_back(fmt::format(R"({{"tool":{},"preamble":{},"rest":{},"remark":{}}})", js(tool), index,
                                        js(text.substr(preamble.size())), js(remark)));
  }
  return fmt::format(R"({{"notes":{},"grid":{},"reproductions":[{}]}})", js(detail.notes), js(detail.grid),
                     join(reproductions, ","));
}

}  // namespace

std::string to_page(const std::vector<View>& views) {
  // A line for each row, so that the page parses only those that are opened.
  std::string details;
  std::vector<std::string> preambles;
  for (const View& view : views) {
    details += R"(<script type="application/jsonl" class="details">)";
    for (const RowDetail& detail : view.details) details += detail_line(detail, preambles) + '\n';
    details += "</script>\n";
  }
  return fmt::format(fmt::runtime(assets::kHtml), fmt::arg("version", CONVRIG_VERSION),
                     fmt::arg("style", assets::kStyle), fmt::arg("views", js(views)),
                     fmt::arg("preambles", js(preambles)), fmt::arg("details", details),
                     fmt::arg("chart_library", assets::kChartLibrary), fmt::arg("script", assets::kScript));
}

}  // namespace convrig::report
