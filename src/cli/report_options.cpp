#include "cli/report_options.h"

#include <unistd.h>

#include "api/overwriting.h"
#include "cli/live_output.h"
#include "support/output_file.h"

namespace convrig::cli {

void ReportOptions::declare(Options& options) {
  options.heading("Output");
  options.value(
      "--format", "FORMAT",
      [this](const std::string& text) { format_ = parse_named<report::ReportFormat>(text, "--format"); },
      join(kNames<report::ReportFormat>, ", ") + " (default: by extension, or text)");
  options.suggest(kNames<report::ReportFormat>);
  options.text("-o,--output", "FILE", path_, "Where to write (default: stdout)");
}

report::ReportFormat ReportOptions::format(const std::vector<std::string>& inputs) const {
  api::refuse_to_overwrite_results(path_, inputs);
  return report::choose_report_format(format_, path_);
}

bool ReportOptions::colour() const { return !to_file() && takes_colour(STDOUT_FILENO); }

void ReportOptions::write(std::string_view text) const { write_output(path_, text); }

}  // namespace convrig::cli
