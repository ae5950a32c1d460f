#include "cli/format_options.h"

#include "core/output_file.h"

namespace convrig::cli {

void declare_read_options(Options& options, formats::ReadOptions& read) {
  options.value(
      "--from", "FORMAT", [&read](const std::string& name) { read.from = formats::readable_format(name).name; },
      "The sources' format (default: found from the content)");
}

void OutputOptions::declare(Options& options) {
  options.heading("Output");
  options.text("--to", "FORMAT", to_,
               fmt::format("The format to write (default: by extension; on stdout, {})", on_stdout_));
  options.text("-o,--output", "FILE", path_, "Where to write (default: stdout)");
  options.flag("--origin", write_.origin, "Keep the file and line that each problem came from");
}

int64_t OutputOptions::write(const Workload& workload, Messages& messages) const {
  formats::Writing writing(format().name, write_, messages);
  format().write(workload, writing);
  // Where every problem was refused, an existing file is worth more than an empty one.
  if (writing.entries_written() > 0 || workload.empty()) write_output(path_, writing.text);
  return writing.entries_written();
}

}  // namespace convrig::cli
