#include "results/report/page/page.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "results/report/page/assets.h"
#include "support/record.h"

namespace convrig::report {
namespace {

constexpr size_t kRowsInPack = 50;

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

std::string js(const Reproduction& reproduction) {
  return fmt::format(R"({{"tool":{},"text":{},"remark":{}}})", js(reproduction.tool), js(reproduction.text),
                     js(reproduction.remark));
}

std::string js(RowDetail detail) {
  for (auto& cells : detail.grid.rows) {
    for (GridCell& cell : cells) cell.value.reset();  // This grid is not sorted.
  }
  return fmt::format(R"({{"notes":{},"grid":{},"reproductions":{}}})", js(detail.notes), js(detail.grid),
                     js(detail.reproductions));
}

std::string base64(std::span<const Bytef> bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t i = 0; i < bytes.size(); i += 3) {
    const size_t present = std::min<size_t>(3, bytes.size() - i);
    uint32_t group = 0;
    for (size_t j = 0; j < present; ++j) group |= uint32_t{bytes[i + j]} << (16 - 8 * j);
    for (size_t j = 0; j < 4; ++j) text += j <= present ? kDigits[group >> (18 - 6 * j) & 63] : '=';
  }
  return text;
}

std::string deflated(const std::string& text) {
  uLongf size = compressBound(text.size());
  std::vector<Bytef> bytes(size);
  constexpr int kQuickLevel = 4;
  if (compress2(bytes.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size(), kQuickLevel) != Z_OK)
    throw std::bad_alloc();
  return base64({bytes.data(), size});
}

// Every kernel and script of every row would be most of the page, and of the time that it takes to open. So they are
// compressed, a few rows to a pack, and the page unpacks those that are asked for.
std::vector<std::string> detail_packs(const View& view) {
  std::vector<std::string> packs;
  for (size_t first = 0; first < view.details.size(); first += kRowsInPack) {
    const auto begin = view.details.begin() + static_cast<ptrdiff_t>(first);
    packs.push_back(
        deflated(js(std::vector(begin, begin + std::min<ptrdiff_t>(kRowsInPack, view.details.end() - begin)))));
  }
  return packs;
}

std::string js(const View& view) {
  return fmt::format(R"({{"title":{},"subtitles":{},"tiles":{},"findings":{},"plots":{},"gridTitle":{},"grid":{},)"
                     R"("rowsInPack":{},"packs":{}}})",
                     js(view.title), js(view.subtitles), js(view.tiles), js(view.findings), js(view.plots),
                     js(view.grid_title), js(view.grid), kRowsInPack, js(detail_packs(view)));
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

}  // namespace

std::string to_page(const std::vector<View>& views) {
  return fmt::format(fmt::runtime(assets::kHtml), fmt::arg("version", CONVRIG_VERSION),
                     fmt::arg("style", assets::kStyle), fmt::arg("views", js(views)),

                     fmt::arg("chart_library", assets::kChartLibrary), fmt::arg("script", assets::kScript));
}

}  // namespace convrig::report
