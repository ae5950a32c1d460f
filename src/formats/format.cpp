#include "formats/format.h"

#include "formats/jsonl.h"
#include "formats/miopen/log.h"
#include "formats/miopen/writer.h"

namespace convrig::formats {
namespace {

constexpr Format kFormats[] = {
    {"jsonl", "convrig's problem records", ".jsonl", jsonl::recognises, jsonl::read, jsonl::write},
    {"miopen", "MIOpenDriver commands and MIOpen logs", ".txt", miopen::recognises, miopen::read, miopen::write, true},
};

template <typename Function>
const Format& format_with(Function Format::*function, std::string_view name, std::string_view verb) {
  std::vector<std::string_view> choices;
  for (const Format& format : kFormats) {
    if (format.*function == nullptr) continue;
    if (equal_ignoring_case(format.name, name)) return format;
    choices.push_back(format.name);
  }
  throw Error("{} is no format that convrig {}; it {} {}", in_quotes(name), verb, verb, join(choices, ", "));
}

}  // namespace

std::span<const Format> all_formats() { return kFormats; }

const Format& readable_format(std::string_view name) { return format_with(&Format::read, name, "reads"); }

const Format& writable_format(std::string_view name) { return format_with(&Format::write, name, "writes"); }

const Format& output_format(std::string_view name, std::string_view path, std::string_view on_stdout) {
  if (!name.empty()) return writable_format(name);
  if (path.empty() || path == "-" || path.starts_with("/dev/")) return writable_format(on_stdout);
  for (const Format& format : kFormats) {
    if (!format.extension.empty() && to_lower(path).ends_with(format.extension)) return format;
  }
  throw Error("the name {} does not tell which format to write; give --to FORMAT", in_quotes(path));
}

}  // namespace convrig::formats
