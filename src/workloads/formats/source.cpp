#include "workloads/formats/source.h"

#include <algorithm>
#include <filesystem>

#include "support/io/json_stream.h"

namespace convrig::formats {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDetectionBytes = size_t{256} << 10;
constexpr std::string_view kUnmarkedText = "if it is UTF-16 without a byte order mark, save it as UTF-8";

// A source with no convolution: an error if the user named it, and just a note if it lies in a folder.
class NoConvolution : public Error {
 public:
  using Error::Error;
};

// The text as a reader's lines will be.
std::string cleaned(std::string_view text) {
  std::string lines;
  for (Input input("", open_text(std::string(text))); const auto line = input.next_line();) lines.append(*line) += '\n';
  return lines;
}

const Format* format_showing_in(std::string_view text, bool logs_only, const Format* except = nullptr) {
  for (const Format& format : all_formats()) {
    if (format.recognises == nullptr || (logs_only && !format.is_log) || &format == except) continue;
    if (format.recognises(text)) return &format;
  }
  return nullptr;
}

// Consumes lines that were searched. False if nothing is left.
bool pass_over(std::string_view text, Input& input) {
  int64_t whole_lines = 0;
  for (Input searched("", open_text(std::string(text))); searched.next_line() && !searched.line_is_unfinished();)
    ++whole_lines;
  for (int64_t i = 0; i < whole_lines; ++i) input.next_line();
  return whole_lines > 0 || input.next_line();
}

// Consumes the lines that hold no sign of any format.
const Format& detect_format(Input& input, Messages& messages) {
  const std::string_view start = input.peek(kDetectionBytes);
  if (trim(start).empty() && start.size() < kDetectionBytes) throw NoConvolution("{} is empty", input.name());
  if (start.starts_with("SQLite format 3")) {
    throw NoConvolution("{} is an SQLite database, which is no source; of MIOpen's, convrig reads the text ones",
                        input.name());
  }
  const bool is_binary = contains(start, {"\0", 1});
  const bool is_json = !json::document_in(start).empty();
  bool at_start = true;
  for (size_t size = kDetectionBytes;; at_start = false) {
    const std::string_view raw = input.peek(size);
    const std::string clean = is_binary ? "" : cleaned(raw);
    const std::string_view text = is_binary ? raw : clean;
    if (const Format* format = format_showing_in(text, !at_start)) {
      if (const Format* other = format->is_log ? format_showing_in(text, true, format) : nullptr) {
        messages.warn(fmt::format("{0} is read as {1}; for its {2} lines, give --from {2}", input.name(), format->name,
                                  other->name));
      }
      return *format;
    }
    const bool line_goes_on =
        raw.size() == size && size < Input::kMaxLineBytes && !contains(raw, "\n") && !contains(raw, "\r");
    size = line_goes_on ? 2 * size : kDetectionBytes;
    if (!line_goes_on && !pass_over(raw, input)) break;
  }
  if (is_binary) {
    throw NoConvolution("{} is a binary file in no format that convrig reads; {}", input.name(), kUnmarkedText);
  }
  if (!input.failure().empty()) throw Error("{}: {}", input.name(), input.failure());
  throw NoConvolution("{} {}holds no convolution in a format that convrig knows ('convrig info' lists them)",
                      input.name(), is_json ? "is JSON, but " : "");
}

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

}  // namespace

void read_input(Input input, ReadContext& reading) {
  const std::string& from = reading.options().from;
  const Format& format = from.empty() ? detect_format(input, reading.messages()) : readable_format(from);
  const int64_t items_before = reading.items();
  const bool may_be_wide = contains(input.peek(2), {"\0", 1});
  format.read(input, reading);
  std::string emptiness = reading.take_emptiness();
  if (may_be_wide) emptiness = kUnmarkedText;
  if (reading.items() == items_before && !input.failure().empty()) throw Error("{}: {}", input.name(), input.failure());
  if (!input.failure().empty()) reading.refuse("the rest of " + input.name(), input.failure());
  if (reading.items() == items_before) {
    throw NoConvolution("{} (read as {}) holds no convolution{}{}", input.name(), format.name,
                        emptiness.empty() ? "" : ": ", emptiness);
  }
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

bool looks_like_command(std::string_view text) {
  return contains(text, " -") || format_showing_in(text, false) != nullptr;
}

void read_text(const std::string& name, std::string text, ReadContext& reading) {
  // With its newline, typed text is not taken for a file that was cut off.
  read_input(Input(name, open_text(std::move(text) + '\n')), reading);
}

}  // namespace convrig::formats
