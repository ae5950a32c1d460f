#include "api/convert.h"

#include "api/overwriting.h"

namespace convrig::api {

WorkloadFile translate(const Workload& workload, const Output& output, Messages& messages) {
  const formats::Format& format = output.format();
  formats::WriteContext writing(format.name, output.write, messages);
  format.write(workload, writing);
  WorkloadFile file{output.path, format.name, writing.entries_written()};
  if (file.problems > 0 || workload.empty()) file.text = std::move(writing.text);
  return file;
}

Converted convert(const ConvertRequest& request, Messages& messages) {
  request.output.format();
  refuse_to_overwrite_sources(request.output.path, request.sources.named);
  Converted converted{load_workload(request.sources, messages)};
  converted.file = translate(converted.workload, request.output, messages);
  return converted;
}

}  // namespace convrig::api
