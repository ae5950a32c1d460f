#include "workloads/formats/source.h"

#include <algorithm>
#include <filesystem>

#include "support/io/workbook/workbook.h"
#include "workloads/formats/detection.h"

namespace convrig::formats {
namespace {

namespace fs = std::filesystem;

void read_folder(const std::string& folder, ReadContext& reading) {
  const int64_t items_before = reading.items();
  for (const std::string& file : files_under(folder)) {
    try {
      read_input(Input(file, open_file(file)), reading);
    } catch (const NoConvolution& error) {
      reading.messages().say(fmt::format("skipped: {}", error.what()));
    } catch (const Error& error) {
      reading.refuse("a file", error.what());
    }
  }
  if (reading.items() == items_before) throw Error("no file in {} holds a convolution", folder);
}

void read_as(std::string_view from, Input& input, ReadContext& reading) {
  reject_unmarked_wide_text(input);
  const Format& format = from.empty() ? detect_format(input, reading.messages()) : readable_format(from);
  const int64_t items_before = reading.items();
  format.read(input, reading);
  const std::string emptiness = reading.take_emptiness();
  if (reading.items() == items_before && !input.failure().empty()) throw Error("{}: {}", input.name(), input.failure());
  if (!input.failure().empty()) reading.refuse("the rest of " + input.name(), input.failure());
  if (reading.items() == items_before) {
    throw NoConvolution("{} (read as {}) holds no convolution{}{}", input.name(), format.name,
                        emptiness.empty() ? "" : ": ", emptiness);
  }
}

}  // namespace

void read_sheets(Input& input, ReadContext& reading) {
  const std::string& from = reading.options().from;
  for (Worksheet& sheet : read_workbook(input)) {
    const std::string name = fmt::format("{}[{}]", input.name(), printable(sheet.name));
    if (sheet.is_hidden) reading.messages().say(fmt::format("skipped: {} is hidden", name));
    if (trim(sheet.text).empty()) continue;
    try {
      Input cells(name, open_text(std::move(sheet.text)));
      read_as(from == "xlsx" ? "" : std::string_view(from), cells, reading);
    } catch (const NoConvolution& error) {
      reading.messages().say(fmt::format("skipped: {}", error.what()));
    } catch (const Error& error) {
      reading.refuse("a sheet", error.what());
    }
  }
  reading.explain_emptiness("no sheet has a table with input and output channels, an input and a filter");
}

void read_input(Input input, ReadContext& reading) {
  read_as(is_zip(input.peek(4)) ? "xlsx" : std::string_view(reading.options().from), input, reading);
}

std::vector<std::string> files_under(const std::string& folder) {
  std::vector<std::string> files;
  try {
    for (auto item = fs::recursive_directory_iterator(folder); item != fs::recursive_directory_iterator(); ++item) {
      if (item->path().filename().string().starts_with('.')) {
        item.disable_recursion_pending();
      } else if (item->is_regular_file()) {
        files.push_back(item->path().string());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error("{}: {}", error.path1().empty() ? folder : error.path1().string(), error.code().message());
  }
  std::sort(files.begin(), files.end());
  return files;
}

void read_path(const std::string& path, ReadContext& reading) {
  std::error_code ignored;
  if (path != "-" && fs::is_directory(path, ignored)) return read_folder(path, reading);
  read_input(Input(path == "-" ? "stdin" : path, open_file(path)), reading);
}

bool looks_like_command(std::string_view text) { return contains(text, " -") || shows_a_format(text); }

void read_text(const std::string& name, std::string text, ReadContext& reading) {
  // With its newline, typed text is not taken for a file that was cut off.
  Input input(name, open_text(std::move(text) + '\n'));
  // That format is only for files.
  if (equal_ignoring_case(reading.options().from, "kernelbench")) return read_as("", input, reading);
  read_input(std::move(input), reading);
}

}  // namespace convrig::formats
