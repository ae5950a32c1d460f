#include "workloads/formats/sheet.h"

#include <algorithm>

#include "core/problem_record.h"
#include "workloads/formats/sheet_cells.h"

namespace convrig::formats::sheet {
namespace {

struct SheetField {
  std::string_view key;
  std::string_view headings;       ///< Others for the whole field.
  std::string_view fallback;       ///< Empty if it has none.
  std::string_view axis_headings;  ///< With * for d, h or w. Only a field with a value for each axis has them.
};

constexpr std::string_view kInputChannelHeadings = "in_channels input_channels c_in cin ic";

// P and Q are left out on purpose: they are pads to MIOpen, and the output's size to cuDNN.
constexpr SheetField kSheetFields[] = {
    {"dir", "direction pass", "fwd"},
    {"dtype", "precision data_type", "f32"},
    {"layout", "", "nchw"},
    {"n", "batch batch_size batchsize mb", "1"},
    {"c", kInputChannelHeadings},
    {"k", "out_channels output_channels c_out cout oc"},
    {"groups", "group group_count g", "1"},
    {"input", "input_size", "", "* i* *i in_* input_* *_in"},
    {"filter", "filter_size kernel kernel_size", "", "k* fil_* filter_* kernel_*"},
    {"stride", "strides", "1", "s* stride_* conv_stride_*"},
    {"dilation", "dilations", "1", "dilation_*"},
    {"pad_begin", "pad pads padding", "0", "p* pad_* padding_*"},
    {"pad_end", "", "", "pad_end_*"},
    {"output_pad", "output_padding", "", "output_pad_* output_padding_*"},
};
constexpr std::string_view kAxisLetters = "dhw";
constexpr std::string_view kAxisWords[] = {"depth", "height", "width"};
constexpr size_t kWholeField = Meaning::kWholeField;

template <typename Words>
bool has_word(const Words& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool names_axis(const SheetField& field, size_t axis, std::string_view heading) {
  if (field.key == "input" && heading == kAxisWords[axis]) return true;
  std::string headings(field.axis_headings);
  std::replace(headings.begin(), headings.end(), '*', kAxisLetters[axis]);
  return has_word(split_words(headings), heading);
}

bool stands_beside_input_size(std::string_view heading, const Cells& keys) {
  const SheetField& input = *std::find_if(std::begin(kSheetFields), std::end(kSheetFields),
                                          [](const SheetField& field) { return field.key == "input"; });
  const auto is_size = [&](std::string_view key) { return names_axis(input, 1, key) || names_axis(input, 2, key); };
  return std::adjacent_find(keys.begin(), keys.end(), [&](std::string_view left, std::string_view right) {
           return (left == heading && is_size(right)) || (right == heading && is_size(left));
         }) != keys.end();
}

std::optional<Meaning> meaning_of(std::string_view heading, const Cells& keys) {
  // cuDNN's and MIOpen's letters for the filter. Alone, any of them could mean something else.
  for (const std::string_view letters : {"trs", "zyx"}) {
    const bool in_use = has_word(keys, letters.substr(1, 1)) && has_word(keys, letters.substr(2, 1));
    if (in_use && heading.size() == 1 && contains(letters, heading)) return Meaning{"filter", letters.find(heading)};
  }
  if (heading == "id") return std::nullopt;  // More often a row's number than the input's depth.
  if (heading == "d" && !stands_beside_input_size(heading, keys)) return std::nullopt;  // It may be the dilation.
  if (heading == "layer" && !has_word(keys, "name")) return Meaning{"name"};
  for (const SheetField& field : kSheetFields) {
    if (heading == field.key || has_word(split_words(field.headings), heading)) return Meaning{std::string(field.key)};
    for (size_t axis = 0; axis < kWholeField; ++axis) {
      if (names_axis(field, axis, heading)) return Meaning{std::string(field.key), axis};
    }
  }
  if (has_word(kProblemKeys, heading) || has_word(kEpilogueKeys, heading) || has_word(kExtraKeys, heading))
    return Meaning{std::string(heading)};
  return std::nullopt;
}

Columns columns_of(const Cells& keys) {
  Columns columns;
  for (const std::string& heading : keys) {
    if (const auto meaning = meaning_of(heading, keys)) columns.emplace(*meaning, heading);
  }
  return columns;
}

bool has_field(const Columns& columns, std::string_view field) {
  return std::any_of(columns.begin(), columns.end(), [&](const auto& column) { return column.first.field == field; });
}

class SheetRow {
 public:
  SheetRow(const Columns& columns, const Record& row) : columns_(columns), row_(row) {}

  Record to_problem_record() const {
    Record record;
    const Record::Integers input = input_sizes();
    for (const SheetField& field : kSheetFields) {
      if (field.key == "input") {
        record.add("input", input);
      } else if (field.key == "pad_begin" && !pad_word().empty()) {
        add_pads(record);
      } else if (!field.axis_headings.empty() && (has_field(columns_, field.key) || !field.fallback.empty())) {
        record.add(field.key, along_axes(field, input.size()));
      } else if (!has_field(columns_, field.key)) {
        record.add_unless_empty(field.key, field.fallback);
      }
    }
    if (record.find("pad_end") == nullptr) record.add("pad_end", *record.integers("pad_begin"));
    for (const auto& [meaning, heading] : columns_) {
      if (record.find(meaning.field) == nullptr) record.add_text(meaning.field, row_.text(heading));
    }
    return record;
  }

 private:
  std::string_view heading_of(std::string_view field, size_t axis = kWholeField) const {
    const auto found = columns_.find({std::string(field), axis});
    return found != columns_.end() ? found->second : std::string_view();
  }

  // "same" or "valid", if the columns of pads all say so.
  std::string pad_word() const {
    std::string word;
    for (const auto& [meaning, heading] : columns_) {
      if (meaning.field != "pad_begin") continue;
      std::string text = to_lower(row_.text(heading));
      std::erase_if(text, [](char c) { return c == '\'' || c == '"'; });
      if ((text != "same" && text != "valid") || (!word.empty() && text != word)) return "";
      word = text;
    }
    return word;
  }

  // "same" is the least that gives ceil(input / stride) outputs, with the odd one at the end.
  void add_pads(Record& record) const {
    const std::string word = pad_word();
    if (has_field(columns_, "pad_end")) throw Refusal("the padding is {}, but there is a column for its end", word);
    if (word == "same" && row_.flag("transposed").value_or(false))
      throw Refusal("'same' does not fix a transposed layer's padding; give its numbers");
    const Record::Integers input = *record.integers("input");
    Record::Integers begin(input.size());
    Record::Integers end(input.size());
    for (size_t i = 0; i < input.size() && word == "same"; ++i) {
      const auto along = [&](std::string_view key) {
        constexpr int64_t kLargest = int64_t{1} << 30;
        const Record::Integers values = *record.integers(key);
        if (i < values.size() && values[i] > kLargest) throw Refusal("{} is too large for 'same' padding", key);
        return i < values.size() ? std::max<int64_t>(values[i], 1) : 1;  // The record's own check names the others.
      };
      const Axis axis{along("input"), along("filter"), along("stride"), along("dilation")};
      const int64_t total =
          std::max<int64_t>((axis.input - 1) / axis.stride * axis.stride + axis.span() - axis.input, 0);
      begin[i] = total / 2;
      end[i] = total - begin[i];
    }
    record.add("pad_begin", begin);
    record.add("pad_end", end);
  }

  // An empty cell gets no default: it may as well mean "as above".
  Record::Integers numbers_under(std::string_view heading) const {
    const auto numbers = row_.integers(heading);
    if (!numbers || numbers->empty()) throw Refusal("{} is empty", heading);
    return *numbers;
  }

  Record::Integers from_axis_columns(std::string_view field, size_t rank) const {
    Record::Integers values;
    for (size_t axis = 0; axis < kWholeField; ++axis) {
      const std::string_view heading = heading_of(field, axis);
      const bool is_needed = axis + rank >= kWholeField;
      if (is_needed && heading.empty()) throw Refusal("no column gives the {} of {}", kAxisWords[axis], field);
      if (!is_needed && !heading.empty())
        throw Refusal("there is {}, but the input has no {}", heading, kAxisWords[axis]);
      if (is_needed) values.push_back(parse_integer(row_.text(heading), heading));
    }
    return values;
  }

  Record::Integers input_sizes() const {
    const std::string_view whole = heading_of("input");
    if (whole.empty()) return from_axis_columns("input", kWholeField - columns_.lower_bound({"input", 0})->first.axis);
    Record::Integers sizes = numbers_under(whole);
    if (whole != "input_size") return sizes;
    if (sizes.size() > 2) throw Refusal("input_size is a side, or a height and a width; for 3D, name the column input");
    return {sizes.front(), sizes.back()};
  }

  Record::Integers along_axes(const SheetField& field, size_t rank) const {
    if (!has_field(columns_, field.key)) return Record::Integers(rank, parse_integer(field.fallback, field.key));
    const std::string_view whole = heading_of(field.key);
    if (whole.empty()) return from_axis_columns(field.key, rank);
    const Record::Integers values = numbers_under(whole);
    return values.size() == 1 ? Record::Integers(rank, values[0]) : values;
  }

  const Columns& columns_;
  const Record& row_;
};

Record restated(std::vector<Cell> cells, char delimiter) {
  restate_cells(cells, delimiter);
  Record row;
  for (Cell& cell : cells) row.add(cell.heading, std::move(cell.text));
  return row;
}

}  // namespace

bool is_header(const Cells& keys) {
  // Every row is asked about, so the quick question comes first.
  static const std::vector<std::string_view> kForChannels = split_words(kInputChannelHeadings);
  const auto is_column = [&](std::string_view key) { return has_word(keys, key); };
  if (!is_column("c") && std::none_of(kForChannels.begin(), kForChannels.end(), is_column)) return false;

  // A column of commands says more than the sizes beside it.
  const auto holds_commands = [](const std::string& key) {
    return key.starts_with("shape") || contains(key, "command") || contains(key, "cmd");
  };
  if (std::any_of(keys.begin(), keys.end(), holds_commands)) return false;
  const auto has_own_column = [&](const SheetField& field) {
    return is_column(field.key) || field.key == "output_pad";
  };
  if (std::all_of(std::begin(kSheetFields), std::end(kSheetFields), has_own_column)) return false;
  const Columns columns = columns_of(keys);
  return has_field(columns, "k") && has_field(columns, "input") && has_field(columns, "filter");
}

Sheet::Sheet(const Cells& keys, const std::string& place) : columns_(columns_of(keys)) {
  for (const auto& [meaning, heading] : columns_) {
    for (const auto& [other, other_heading] : columns_) {
      const bool overlap = meaning.field == other.field && (meaning.axis == other.axis || other.axis == kWholeField);
      if (overlap && &heading != &other_heading) {
        throw Error("{}: the columns {} and {} both stand for {}; rename one", place, heading, other_heading,
                    meaning.field);
      }
    }
  }
  std::vector<std::string> defaults;
  for (const SheetField& field : kSheetFields) {
    if (field.fallback.empty() || has_field(columns_, field.key)) continue;
    defaults.push_back(fmt::format("{} {}", field.key == "pad_begin" ? "pad" : field.key, field.fallback));
  }
  std::vector<std::string> unread;
  for (const std::string& heading : keys) {
    if (!heading.empty() && !meaning_of(heading, keys)) unread.push_back(in_quotes(heading));
  }
  std::vector<std::string> parts;
  if (!defaults.empty()) parts.push_back("for want of a column, every row has " + join(defaults, ", "));
  if (!unread.empty()) parts.push_back("not read: " + join(unread, ", "));
  assumptions_ = join(parts, "; ");
}

Record Sheet::problem_record(const Record& row, char delimiter) const {
  std::vector<Cell> cells;
  for (const auto& [meaning, heading] : columns_)
    cells.push_back({heading, meaning.field, meaning.axis != kWholeField, row.text(heading)});
  return SheetRow(columns_, restated(std::move(cells), delimiter)).to_problem_record();
}

bool Sheet::may_be_square(const Record& problem) const {
  const auto input = columns_.find({"input"});
  return input != columns_.end() && problem.integers("input").value_or(Record::Integers()).size() == 1;
}

bool is_total(const Cells& row) {
  const auto first = std::ranges::find_if(row, [](const std::string& cell) { return !cell.empty(); });
  return first != row.end() &&
         contains(" total totals total: subtotal grand_total average ", fmt::format(" {} ", key_of_heading(*first)));
}

Record restated_record(const Record& row, char delimiter) {
  std::vector<Cell> cells;
  cells.reserve(row.fields().size());
  for (const Record::Field& field : row.fields()) cells.push_back({field.key, field.key, false, to_text(field.value)});
  return restated(std::move(cells), delimiter);
}

}  // namespace convrig::formats::sheet
