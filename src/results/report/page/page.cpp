#include "results/report/page/page.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <iterator>
#include <span>

#include "results/report/page/assets.h"
#include "support/host.h"
#include "support/json_writer.h"

namespace convrig::report {
namespace {

constexpr size_t kRowsInPack = 50;
constexpr size_t kMostThreads = 8;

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

std::string deflated(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::vector<Bytef> bytes(size);
  constexpr int kQuickLevel = 1;
  if (compress2(bytes.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size(), kQuickLevel) != Z_OK)
    throw std::bad_alloc();
  return base64({bytes.data(), size});
}

template <typename Value>
std::string page_json(const Value& value) {
  JsonWriter out;
  out.write(value);
  // Inside a script element, "</script" and "<!--" would mean something.
  return replaced(out.view(), "<", "\\u003c");
}

// A row's own grid is not sorted.
RowDetail without_sort_values(RowDetail detail) {
  for (auto& cells : detail.grid.rows) {
    for (GridCell& cell : cells) cell.value.reset();
  }
  return detail;
}

// Every kernel and script of every row would be most of the page, and of the time that it takes to open. So they are
// compressed, a few rows to a pack, and the page unpacks those that are asked for.
std::vector<std::string> detail_packs(const View& view) {
  const size_t rows = view.detail_of ? view.grid.rows.size() : 0;
  std::vector<std::string> packs((rows + kRowsInPack - 1) / kRowsInPack);
  std::atomic<size_t> next = 0;
  const auto make_packs = [&] {
    for (size_t pack = next++; pack < packs.size(); pack = next++) {
      JsonWriter out;
      out.array([&] {
        for (size_t row = pack * kRowsInPack; row < std::min(rows, (pack + 1) * kRowsInPack); ++row)
          out.write(without_sort_values(view.detail_of(row)));
      });
      packs[pack] = deflated(out.view());
    }
  };
  std::vector<std::future<void>> threads;
  for (size_t i = 1; i < std::min({packs.size(), static_cast<size_t>(host_threads()), kMostThreads}); ++i)
    threads.push_back(std::async(std::launch::async, make_packs));
  make_packs();
  for (std::future<void>& thread : threads) thread.get();
  return packs;
}

double page_number(std::optional<double> value) { return six_digits(value).value_or(NAN); }
std::optional<bool> only_if_set(bool flag) { return flag ? std::optional(true) : std::nullopt; }

}  // namespace

// JsonWriter finds these by their arguments, which it cannot do in an unnamed namespace.

static void write_json(JsonWriter& out, const Reproduction& reproduction) {
  out.object("tool", reproduction.tool, "text", reproduction.text, "remark", reproduction.remark);
}

static void write_json(JsonWriter& out, const Finding& finding) {
  out.object("tone", finding.tone, "text", finding.text, "cases", finding.cases, "commands", finding.commands);
}

static void write_json(JsonWriter& out, const Tile& tile) {
  out.object("label", tile.label, "value", tile.value, "tone", tile.tone);
}

// Cells are most of a page's bytes, so each is as short as it can be: text, or [text, value, tone].
static void write_json(JsonWriter& out, const GridCell& cell) {
  if (!cell.value && cell.tone == Tone::plain) return out.write(cell.text);
  out.array([&] {
    out.write(cell.text);
    out.write(page_number(cell.value));
    if (cell.tone != Tone::plain) out.write(cell.tone);
  });
}

static void write_json(JsonWriter& out, const GridColumn& column) {
  out.object("title", column.title, "number", only_if_set(column.is_number), "minor", only_if_set(column.is_minor),
             "facet", only_if_set(column.is_facet));
}

static void write_json(JsonWriter& out, const Grid& grid) { out.object("columns", grid.columns, "rows", grid.rows); }

static void write_json(JsonWriter& out, const PlotPoint& point) {
  out.object("x", page_number(point.x), "y", page_number(point.y), "row", point.row);
}

static void write_json(JsonWriter& out, const PlotSeries& series) {
  out.object("label", series.label, "mark", series.mark, "colour", series.colour, "points", series.points);
}

static void write_json(JsonWriter& out, const PlotAxis& axis) { out.object("title", axis.title, "scale", axis.scale); }

static void write_json(JsonWriter& out, const Plot& plot) {
  out.object("title", plot.title, "caption", plot.caption, "x", plot.x, "y", plot.y, "series", plot.series, "barLabels",
             plot.bar_labels, "stacked", plot.stacked);
}

static void write_json(JsonWriter& out, const RowDetail& detail) {
  out.object("notes", detail.notes, "grid", detail.grid, "reproductions", detail.reproductions);
}

static void write_json(JsonWriter& out, const View& view) {
  out.object("title", view.title, "subtitles", view.subtitles, "tiles", view.tiles, "findings", view.findings, "plots",
             view.plots, "gridTitle", view.grid_title, "grid", view.grid, "rowsInPack", kRowsInPack, "packs",
             detail_packs(view));
}

std::string to_page(const std::vector<View>& views) {
  const std::string json = page_json(views);
  // A page can have tens of megabytes, so it gets its room at once.
  size_t size = json.size();
  for (const std::string_view asset : {assets::kHtml, assets::kStyle, assets::kChartLibrary, assets::kScript})
    size += asset.size();
  std::string page;
  page.reserve(size);
  fmt::format_to(std::back_inserter(page), fmt::runtime(assets::kHtml), fmt::arg("version", CONVRIG_VERSION),
                 fmt::arg("style", assets::kStyle), fmt::arg("views", json),
                 fmt::arg("chart_library", assets::kChartLibrary), fmt::arg("script", assets::kScript));
  return page;
}

}  // namespace convrig::report
