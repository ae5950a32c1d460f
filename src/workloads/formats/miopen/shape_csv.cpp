#include "workloads/formats/miopen/shape_csv.h"

#include <algorithm>

#include "support/io/csv_table.h"
#include "support/io/line_noise.h"
#include "workloads/formats/miopen/arguments.h"
#include "workloads/formats/miopen/command.h"
#include "workloads/formats/miopen/count_column.h"
#include "workloads/formats/miopen/log.h"
#include "workloads/formats/miopen/log_line.h"
#include "workloads/formats/miopen/wrapping.h"

namespace convrig::formats::miopen {
namespace {

// The columns that may hold commands, likeliest first.
std::vector<std::string_view> command_columns(const Cells& keys) {
  std::vector<std::string_view> columns;
  for (const std::string_view wanted : {"shape", "command", "shapes", "commands", "cmd", "miopen_command",
                                        "miopendriver_command", "driver_command", "miopen_cmd"}) {
    if (std::find(keys.begin(), keys.end(), wanted) != keys.end()) columns.push_back(wanted);
  }
  return columns;
}

// Beside a Count, the commands may have any heading.
bool is_shape_header(const Cells& keys) {
  return !command_columns(keys).empty() || (keys.size() > 1 && std::ranges::count(keys, "count") > 0);
}

// Where a table has both, Shape may be a label beside the Command.
std::string command_cell(const Record& row, const Cells& keys) {
  std::string first;
  for (const std::string_view column : command_columns(keys)) {
    std::string cell = replaced(row.text(column), kNoBreakSpace, " ");
    if (find_command(cell)) return cell;
    if (first.empty()) first = std::move(cell);
  }
  if (!first.empty()) return first;
  for (const Record::Field& field : row.fields()) {
    std::string cell = replaced(to_text(field.value), kNoBreakSpace, " ");
    if (find_command(cell) || names_driver(cell)) return cell;
  }
  return first;
}

bool holds_command(std::string_view text) {
  std::string spaced = replaced(text, kNoBreakSpace, " ");
  std::ranges::replace_if(
      spaced, [](char c) { return kDelimiters.find(c) != std::string_view::npos; }, ' ');
  return recognises(spaced);
}

bool is_other_operation(std::string_view cell) {
  const auto words = split_words(cell);
  return names_driver(cell) || (words.size() > 1 && !to_lower(words[0]).starts_with("conv") && is_letter(cell[0]) &&
                                is_driver_flag(words[1]));
}

void add_command(const FoundCommand& found, int64_t count, const std::string& place, ReadContext& reading) {
  Command command = parse_command(found.text, found.tag == Tag::none ? Author::person : Author::library);
  for (const std::string& warning : command.warnings) reading.messages().warn(fmt::format("{}: {}", place, warning));
  const std::vector<Direction>& wanted = reading.options().only.empty() ? command.directions : reading.options().only;
  for (const Direction dir : kDirections) {
    command.layer.dir = dir;
    command.layer.epilogue = command.epilogue.in(dir);
    if (wanted.empty() || std::count(wanted.begin(), wanted.end(), dir) > 0) {
      reading.add({.problem = command.layer, .count = count, .origin = place});
    }
  }
}

}  // namespace

bool recognises_shape_csv(std::string_view text) {
  if (!CsvTable::shows_in(text, is_shape_header)) return false;
  Input input("", open_view(text));
  while (const auto line = input.next_line()) {
    // A heading such as "# Commands" above a plain list is no table's header.
    const bool has_cells = line->find_first_of(kDelimiters) != std::string_view::npos;
    if (is_comment(trim(*line)) && !has_cells) continue;
    if (CsvTable::shows_in(*line, is_shape_header)) {
      input.put_back();
      CsvTable table(input, is_shape_header, command_joint);
      if (!table.next()) return false;
      return holds_command(command_columns(table.keys()).empty() ? join(table.cells(), " ") : std::string(text));
    }
    if (!is_comment(trim(*line)) && find_command(*line)) return false;
  }
  return false;
}

void read_shape_csv(Input& input, ReadContext& reading) {
  CsvTable table(input, is_shape_header, command_joint);
  while (table.next()) {
    bool counted_row = false;
    try {
      const Record row = table.record();
      const std::string cell = command_cell(row, table.keys());
      const auto found = find_command(cell);
      if (cell.empty()) reading.messages().warn(table.place() + ": skipped a row with no command");
      if (cell.empty() || (!found && is_other_operation(cell))) continue;
      counted_row = true;
      if (!reading.next_item()) continue;
      const int64_t count = parse_count(row.text("count"), table.delimiter() == ';');
      add_command(found.value_or(FoundCommand{.text = cell}), count, table.place(), reading);
      reading.warn_if_unfinished(input);
    } catch (const Refusal& refusal) {
      if (counted_row || reading.next_item()) reading.refuse(input, table.line(), refusal.what());
    }
  }
  if (table.keys().empty()) reading.explain_emptiness("no header names a Shape or Command column");
}

}  // namespace convrig::formats::miopen
