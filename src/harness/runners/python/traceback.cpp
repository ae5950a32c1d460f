#include "harness/runners/python/traceback.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "support/error.h"
#include "support/text.h"

namespace convrig::runners::python {
namespace {

std::string quote_line(const std::string& path, int64_t number) {
  std::ifstream file(path);
  std::string line;
  for (int64_t i = 0; i < number && file; ++i) std::getline(file, line);
  return fmt::format(" ({}:{}{}{})", std::filesystem::path(path).filename().string(), number, file ? ": " : "",
                     file ? trim(line) : "");
}

}  // namespace

Traceback::Traceback(std::string plugin) : plugin_(std::move(plugin)), file_(::memfd_create("traceback", MFD_CLOEXEC)) {
  if (file() < 0) throw Error("cannot make shared memory: {}", std::strerror(errno));
}

std::string Traceback::quote(const Record& greeting) const {
  constexpr size_t kMostBytes = 1 << 20;
  constexpr std::string_view kBeforeFile = "  File \"";
  constexpr std::string_view kBeforeLine = "\", line ";
  std::string text(kMostBytes, '\0');
  text.resize(static_cast<size_t>(std::max<ssize_t>(0, ::pread(file(), text.data(), text.size(), 0))));
  // The thread that crashed, or else the main one, which comes last. Each lists its innermost frame first.
  size_t start = text.rfind("Current thread 0x");
  if (start == std::string::npos) start = text.rfind("Thread 0x");
  if (start == std::string::npos) return "";
  const Record::Texts folders = greeting.texts("library_folders");
  for (const std::string_view frame : split(std::string_view(text).substr(start), '\n')) {
    const size_t end = frame.rfind(kBeforeLine);
    if (!frame.starts_with(kBeforeFile) || end == std::string_view::npos) continue;
    const std::string path(frame.substr(kBeforeFile.size(), end - kBeforeFile.size()));
    const int64_t number = to_integer(split(frame.substr(end + kBeforeLine.size()), ' ').front()).value_or(0);
    if (path == greeting.text("traced_as")) return quote_line(plugin_, number);
    const auto holds_it = [&](const std::string& folder) { return path.starts_with(folder); };
    if (!path.starts_with("<frozen") && std::ranges::none_of(folders, holds_it)) return quote_line(path, number);
  }
  return "";
}

}  // namespace convrig::runners::python
