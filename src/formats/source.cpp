#include "formats/source.h"

#include <algorithm>
#include <filesystem>

namespace convrig::formats {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDetectionBytes = size_t{256} << 10;

// A source with no convolution: an error if the user named it, and just a note if it lies in a folder.
class NoConvolution : public Error {
 public:
  using Error::Error;
};

const Format* format_showing_in(std::string_view text, bool logs_only) {
  for (const Format& format : all_formats()) {
    if (format.recognises != nullptr && (format.is_log || !logs_only) && format.recognises(text)) return &format;
  }
  return nullptr;
}

// Consumes the lines that hold no sign of any format.
const Format& detect_format(Input& input) {
  std::string_view text = input.peek(kDetectionBytes);
  if (trim(text).empty() && text.size() < kDetectionBytes) throw NoConvolution("{} is empty", input.name());
  const bool is_binary = contains(text, {"\0", 1});
  for (bool at_start = true; !text.empty(); at_start = false) {
    if (const Format* format = format_showing_in(text, !at_start)) return *format;
    const auto whole_lines = std::count(text.begin(), text.end(), '\n');
    for (int64_t i = 0; i < whole_lines; ++i) input.next_line();
    if (whole_lines > 0) {
      text = input.peek(kDetectionBytes);
    } else if (text.size() >= kDetectionBytes && text.size() < Input::kMaxLineBytes) {
      const size_t seen = text.size();
      text = input.peek(2 * seen);
      if (text.size() == seen) break;
    } else {
      input.next_line();
      text = input.peek(kDetectionBytes);
    }
  }
  if (is_binary) throw NoConvolution("{} is a binary file in no format that convrig reads", input.name());
  if (!input.failure().empty()) throw Error("{}: {}", input.name(), input.failure());
  throw NoConvolution("{} holds no convolution in a format that convrig knows ('convrig info' lists them)",
                      input.name());
}

void read_input(Input input, Reading& reading) {
  const Format& format =
      reading.options().from.empty() ? detect_format(input) : readable_format(reading.options().from);
  const int64_t items_before = reading.items();
  format.read(input, reading);
  const std::string emptiness = reading.take_emptiness();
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

void read_folder(const std::string& folder, Reading& reading) {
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

void read_path(const std::string& path, Reading& reading) {
  std::error_code ignored;
  if (path != "-" && fs::is_directory(path, ignored)) return read_folder(path, reading);
  read_input(Input(path == "-" ? "stdin" : path, open_file(path)), reading);
}

void read_text(const std::string& name, std::string text, Reading& reading) {
  // With its newline, typed text is not taken for a file that was cut off.
  read_input(Input(name, open_text(std::move(text) + '\n')), reading);
}

}  // namespace convrig::formats
