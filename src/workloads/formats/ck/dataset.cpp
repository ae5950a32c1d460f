#include "workloads/formats/ck/dataset.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/lowering.h"
#include "support/csv_text.h"
#include "support/io/cell_numbers.h"
#include "support/io/csv_table.h"
#include "workloads/formats/ck/profiler.h"

namespace convrig::formats::ck {
namespace {

constexpr size_t kLeadingColumns = 5;
// The output's size is there for the reader's eye: CK ignores it.
constexpr std::pair<std::string_view, int64_t Axis::*> kColumnGroups[] = {
    {"Kernel", &Axis::filter},   {"Input", &Axis::input},       {"Output", nullptr},
    {"Stride", &Axis::stride},   {"Dilation", &Axis::dilation}, {"LeftPad", &Axis::pad_begin},
    {"RightPad", &Axis::pad_end}};

// For 2 or 3 axes; the last is TestName.
const Cells& headings_for(size_t axes) {
  const auto make = [](std::string_view letters) {
    Cells headings{"NDim", "Groups", "BatchSize", "OutChannels", "InChannels"};
    for (const auto& [stem, field] : kColumnGroups) {
      for (const char letter : letters) headings.push_back(std::string(stem) + letter);
    }
    headings.emplace_back("TestName");
    return headings;
  };
  static const Cells kHeadings[] = {make("HW"), make("DHW")};
  return kHeadings[axes - 2];
}

std::string bare_heading(std::string_view heading) {
  std::string key = key_of_heading(heading);
  std::erase(key, '_');
  return key;
}

Cells dataset_cells(std::string_view line) {
  const auto uses = [&](char delimiter) { return std::count(line.begin(), line.end(), delimiter); };
  const char delimiter =
      *std::max_element(kDelimiters.begin(), kDelimiters.end(), [&](char a, char b) { return uses(a) < uses(b); });
  line = trim(line).starts_with('|') ? trim(line).substr(1) : line;
  return split_cells(line, delimiter);
}

bool is_dataset_header(const Cells& cells) {
  const auto has = [&](std::string_view key) {
    return std::any_of(cells.begin(), cells.end(), [&](const std::string& cell) { return bare_heading(cell) == key; });
  };
  return cells.size() >= kLeadingColumns && has("ndim") && has("batchsize");
}

bool is_number_cell(const std::string& cell) { return to_integer(without_zero_fraction(cell)).has_value(); }

// CK's loader goes by position. So does this, unless a header shows that the columns were moved.
class Columns {
 public:
  void set_header(const Cells& header) {
    width_ = header.size();
    for (size_t axes = 2; axes <= 3; ++axes) {
      std::vector<size_t>& positions = positions_[axes - 2];
      positions.clear();
      for (const std::string& heading : headings_for(axes)) {
        const std::string key = bare_heading(heading);
        const auto found =
            std::find_if(header.begin(), header.end(), [&](const auto& cell) { return bare_heading(cell) == key; });
        positions.push_back(found != header.end() ? static_cast<size_t>(found - header.begin()) : kAbsent);
        if (key == "ndim") rank_position_ = positions.back();
        if (found != header.end() || key.starts_with("output") || key == "testname") continue;
        positions.clear();
        break;
      }
    }
  }

  std::string_view rank_cell(const Cells& row) const {
    return rank_position_ < row.size() ? row[rank_position_] : row[0];
  }

  /// The row's cells in the order of headings_for(axes). Throws a Refusal.
  Cells in_order(Cells row, size_t axes) const {
    const size_t size = headings_for(axes).size();
    const std::vector<size_t>& positions = positions_[axes - 2];
    const bool by_position = positions.empty() || row.size() + 1 < width_;
    const size_t room = std::min(by_position ? size : width_, row.size());
    if (std::any_of(row.begin() + static_cast<ptrdiff_t>(room), row.end(),
                    [](const auto& cell) { return !cell.empty(); })) {
      throw Refusal("the row has {} cells; there are only {} columns", row.size(), room);
    }
    if (by_position) {
      if (row.size() + 1 < size)
        throw Refusal("the row has {}; a {}D row needs {}", counted(std::ssize(row), "cell"), axes, size - 1);
      row.resize(size);
      return row;
    }
    Cells ordered;
    for (const size_t position : positions) ordered.push_back(position < row.size() ? row[position] : "");
    return ordered;
  }

 private:
  static constexpr size_t kAbsent = std::string::npos;

  size_t width_ = 0;
  size_t rank_position_ = 0;
  std::array<std::vector<size_t>, 2> positions_;
};

Entry dataset_entry(const Cells& row, const Columns& columns, std::vector<int64_t>& stated_outputs) {
  const int64_t rank = parse_integer(without_zero_fraction(columns.rank_cell(row)), "NDim");
  if (rank < 1 || rank > kMaxRank) throw Refusal("NDim is {}; expected 1, 2 or 3", rank);
  // A 1D row uses the H columns of the 2D form.
  const auto axes = static_cast<size_t>(std::max<int64_t>(rank, 2));
  const Cells cells = columns.in_order(row, axes);
  const auto number = [&](size_t i) {
    const std::string& heading = headings_for(axes)[i];
    return parse_integer(plain_number(without_zero_fraction(cells[i]), heading, has_zeros_after_comma(cells[i])),
                         heading);
  };
  Entry entry{.problem = {.n = number(2), .c = number(4), .k = number(3), .groups = number(1)},
              .name = std::string(without_formula_guard(cells.back()))};
  entry.problem.axes.resize(static_cast<size_t>(rank));
  size_t column = kLeadingColumns;
  for (const auto& [stem, field] : kColumnGroups) {
    for (size_t i = 0; field != nullptr && i < entry.problem.axes.size(); ++i)
      entry.problem.axes[i].*field = number(column + i);
    for (size_t i = 0; field == nullptr && i < entry.problem.axes.size(); ++i) {
      if (is_number_cell(cells[column + i])) stated_outputs.push_back(number(column + i));
    }
    column += axes;
  }
  return entry;
}

// CK's loader knows no quoting.
std::string test_name(const Entry& entry) {
  std::string text = entry.name.empty() ? fmt::format("convrig_{}D", entry.problem.rank()) : printable(entry.name);
  std::replace_if(
      text.begin(), text.end(),
      [](char c) {
        return contains(",;|\" ", {&c, 1});
      },
      '_');
  return csv_cell(text);
}

std::string dataset_row(const Entry& entry, bool total_channels) {
  const Problem& problem = entry.problem;
  const int64_t parts = total_channels ? 1 : problem.groups;
  std::string row =
      fmt::format("{},{},{},{},{}", problem.rank(), problem.groups, problem.n, problem.k / parts, problem.c / parts);
  for (const auto& [stem, field] : kColumnGroups) {
    row += fmt::format(",{}", fmt::join(field != nullptr ? problem.along(field) : problem.outputs(), ","));
  }
  return row + ',' + test_name(entry) + '\n';
}

}  // namespace

bool recognises_dataset(std::string_view text) {
  constexpr size_t kLinesTried = 50;
  constexpr size_t kLongestRow = 4096;
  std::vector<std::string_view> lines = split(text, '\n');
  lines.resize(std::min(lines.size(), kLinesTried));
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    const Cells cells = line.size() <= kLongestRow ? dataset_cells(line) : Cells();
    const auto numbers =
        static_cast<size_t>(std::find_if_not(cells.begin(), cells.end(), is_number_cell) - cells.begin());
    return is_dataset_header(cells) ||
           (numbers + 1 == headings_for(2).size() && (cells[0] == "1" || cells[0] == "2")) ||
           (numbers + 1 == headings_for(3).size() && cells[0] == "3");
  });
}

void read_dataset(Input& input, ReadContext& reading) {
  Columns columns;
  bool seems_to_hold_totals = false;
  bool warned_of_outputs = false;
  std::optional<bool> noted_totals;
  while (const auto line = input.next_line()) {
    if (contains(*line, "# Channels are totals")) noted_totals = true;
    if (contains(*line, "# Channels are per group")) noted_totals = false;
    const Cells cells = dataset_cells(*line);
    if (std::none_of(cells.begin(), cells.end(), is_number_cell)) {
      if (is_dataset_header(cells)) columns.set_header(cells);
      continue;
    }
    if (is_comment(cells[0]) || !reading.next_item()) continue;
    try {
      std::vector<int64_t> stated_outputs;
      Entry entry = dataset_entry(cells, columns, stated_outputs);
      entry.origin = input.place();
      if (!noted_totals.value_or(reading.options().total_channels)) {
        seems_to_hold_totals |= !noted_totals && entry.problem.groups > 4 && entry.problem.c == entry.problem.groups &&
                                entry.problem.k == entry.problem.groups;
        multiply_channels(entry.problem);
      }
      if (entry.name.empty()) reading.warn_if_unfinished(input);
      reading.add(entry);
      if (!stated_outputs.empty() && stated_outputs != entry.problem.outputs() &&
          !std::exchange(warned_of_outputs, true)) {
        reading.messages().warn(input.place() + ": the Output columns contradict the sizes, which stand, as in CK");
      }
    } catch (const Refusal& refusal) {
      reading.refuse(input, input.line_number(), refusal.what());
    }
  }
  if (seems_to_hold_totals) {
    reading.messages().warn(input.name() +
                            " has rows with as many channels as groups. They are read per group, as CK "
                            "does; if they are depthwise layers with channel totals, give --total-channels");
  }
}

void write_dataset(const Workload& workload, WriteContext& writing) {
  for (const Entry& entry : workload) writing.drop_usage(entry);
  const Workload shapes = writing.restated(workload, [&](const Problem& problem) {
    Problem shape = with_two_axes_or_more(without_transposition(problem));
    if (shape.dir != Direction::fwd) writing.dropped("directions: each layer is written once");
    if (shape.dtype != Dtype::f32) writing.dropped("dtypes");
    if (shape.layout != Layout::nchw || shape.has_mixed_layouts()) writing.dropped("layouts");
    shape.dir = Direction::fwd;
    shape.dtype = Dtype::f32;
    shape.set_layouts(Layout::nchw);
    return shape;
  });
  const bool totals = writing.options().total_channels;
  std::array<std::string, 2> rows;
  writing.for_each(shapes,
                   [&](const Entry& entry) { rows[entry.problem.axes.size() - 2] += dataset_row(entry, totals); });
  for (size_t axes = 2; axes <= 3; ++axes) {
    if (rows[axes - 2].empty()) continue;
    writing.text +=
        fmt::format("# {}D Convolution Test Cases\n# Channels are {}.\n{}\n{}", axes,
                    totals ? "totals over all groups" : "per group", join(headings_for(axes), ","), rows[axes - 2]);
  }
  if (!rows[0].empty() && !rows[1].empty()) {
    writing.messages().warn("CK's tests take one file for 2D and one for 3D; this has both, each under its own header");
  }
}

}  // namespace convrig::formats::ck
