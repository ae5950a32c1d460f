#pragma once

#include <span>
#include <string_view>

#include "support/io/input.h"
#include "workloads/formats/read_context.h"
#include "workloads/formats/write_context.h"

namespace convrig::formats {

/// Where a format is looked for.
enum class Search {
  start,
  everywhere,   ///< Its lines can turn up anywhere in a program's other output.
  last_resort,  ///< Likewise, but another format in the same source says more.
};

/// A row of the table of formats. One that is only written has no `recognises` or `read`; one only read, no `write`.
struct Format {
  std::string_view name;
  std::string_view summary;
  std::string_view extension;  ///< An output file with this extension gets this format.
  /// Whether a stretch of a source, usually its start, shows this format.
  bool (*recognises)(std::string_view text) = nullptr;
  /// Throws an Error only if the source as a whole is unreadable.
  void (*read)(Input& input, ReadContext& reading) = nullptr;
  void (*write)(const Workload& workload, WriteContext& writing) = nullptr;
  Search search = Search::start;
};

/// In the order in which they are tried on a source.
std::span<const Format> all_formats();

/// Each throws an Error that lists the choices.
const Format& readable_format(std::string_view name);
const Format& writable_format(std::string_view name);
/// The format called `name`; without a name, the one that the path's extension stands for; on stdout, `on_stdout`.
const Format& output_format(std::string_view name, std::string_view path, std::string_view on_stdout);

}  // namespace convrig::formats
