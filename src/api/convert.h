#pragma once

#include "api/sources.h"
#include "workloads/formats/format.h"

namespace convrig::api {

/// How a workload is to be written, and where the caller will put it.
struct Output {
  std::string_view on_stdout;  ///< The format where neither `to` nor `path` decides.
  std::string to;
  std::string path;
  formats::WriteOptions write;

  /// Throws an Error if the fields name no format; call it before slow work.
  const formats::Format& format() const { return formats::output_format(to, path, on_stdout); }
};

struct WorkloadFile {
  std::string path;
  std::string_view format;
  int64_t problems = 0;
  /// Nothing where every problem was refused, since an existing file is worth more than an empty one.
  std::optional<std::string> text;
};

WorkloadFile translate(const Workload& workload, const Output& output, Messages& messages);

struct ConvertRequest {
  Sources sources;
  Output output{"jsonl"};
};

struct Converted {
  Workload workload;
  WorkloadFile file;
};

Converted convert(const ConvertRequest& request, Messages& messages);

}  // namespace convrig::api
